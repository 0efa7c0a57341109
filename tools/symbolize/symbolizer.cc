#include "tools/symbolize/symbolizer.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tools/profile/read.h"
#include "tools/symbolize/demangle.h"
#include "tools/symbolize/generated_code.h"
#include "tools/symbolize/module.h"

namespace profrt::tools {
namespace {

constexpr size_t kMaxOpenModules = 96;
constexpr std::chrono::minutes kCloseAfter{15};
constexpr size_t kMaxThreads = 8;
// Debug symbols may be installed while a long-lived command runs.
constexpr std::chrono::minutes kSearchAgainAfter{5};

// Adds frames to a profile, demangling each symbol once.
class FunctionTable {
 public:
  FunctionTable(Profile& profile, bool full_names) : profile_(profile), full_names_(full_names) {}

  Line Add(const Frame& frame) {
    const StringId symbol = profile_.strings.Intern(frame.symbol);
    const auto [name, is_new] = names_.try_emplace(symbol);
    if (is_new) name->second = profile_.strings.Intern(Demangle(frame.symbol, full_names_));
    // pprof takes a name that equals its system name for one that it still has to simplify.
    const Function function = {name->second, symbol == name->second ? 0 : symbol,
                               profile_.strings.Intern(frame.file), frame.start_line};
    return {functions_.Intern(function, profile_.functions), frame.line};
  }

 private:
  Profile& profile_;
  bool full_names_;
  absl::flat_hash_map<StringId, StringId> names_;
  Interner<Function> functions_;
};

}  // namespace

// The locations of one module.
struct Symbolizer::Job {
  std::string key;
  uint32_t mapping = 0;  // Any of its mappings.
  std::shared_ptr<Module> module;
  std::shared_ptr<Module> earlier;  // Serves on if its files have gone since.
  std::vector<uint32_t> locations;
  std::vector<std::vector<Frame>> frames;
  std::vector<uint32_t> cancellation_helpers;  // Among its locations.
  bool unnamed = false;
  std::string hint;
  std::vector<std::string> notices;
};

Symbolizer::Symbolizer(SymbolizerOptions options) : options_(std::move(options)) {}
Symbolizer::~Symbolizer() = default;

std::vector<Symbolizer::Job> Symbolizer::Plan(const Profile& profile) {
  std::vector<bool> used(profile.locations.size());
  for (const Sample& sample : profile.samples) {
    for (const uint32_t location : profile.Stack(sample)) used[location] = true;
  }
  std::vector<Job> jobs;
  absl::flat_hash_map<std::pair<StringId, StringId>, size_t> job_of;
  for (uint32_t index = 0; index < used.size(); ++index) {
    const Location& location = profile.locations[index];
    if (!used[index] || !location.lines.empty() || location.mapping == kNone) continue;
    const Mapping& mapping = profile.mappings[location.mapping];
    const auto [entry, is_new] = job_of.try_emplace({mapping.path, mapping.build_id}, jobs.size());
    if (is_new) {
      Job& job = jobs.emplace_back();
      job.mapping = location.mapping;
      // Without a build id, nothing shows that the next window means the same file.
      if (mapping.build_id != 0) {
        job.key =
            absl::StrCat(profile.strings[mapping.build_id], " ", profile.strings[mapping.path]);
      }
      if (const auto cached = modules_.find(job.key); cached != modules_.end()) {
        const Cached& known = cached->second;
        const bool fresh =
            known.module->complete() || Clock::now() - known.opened < kSearchAgainAfter;
        if (!known.module->Changed()) (fresh ? job.module : job.earlier) = known.module;
      }
    }
    jobs[entry->second].locations.push_back(index);
  }
  return jobs;
}

void Symbolizer::Run(const Profile& profile, const std::shared_ptr<const Search>& search,
                     std::vector<Job>& jobs) const {
  std::atomic<size_t> next = 0;
  std::atomic<size_t> done = 0;
  const auto name = [&](Job& job) {
    if (!job.module) {
      job.module =
          std::make_shared<Module>(search, BinaryId(profile, profile.mappings[job.mapping]));
      if (job.earlier && job.earlier->found() && !job.module->found()) job.module = job.earlier;
    }
    for (const uint32_t location_index : job.locations) {
      const Location& location = profile.locations[location_index];
      const Mapping& mapping = profile.mappings[location.mapping];
      job.frames.push_back(
          job.module->Find(mapping.file_offset, location.address - mapping.start, job.unnamed));
      if (job.module->IsCancellationHelper(mapping.file_offset, location.address - mapping.start))
        job.cancellation_helpers.push_back(location_index);
    }
  };
  const auto work = [&] {
    for (size_t index = 0; (index = next++) < jobs.size(); ++done) {
      Job& job = jobs[index];
      name(job);
      if (job.module->Changed()) {
        // It was cut or written over meanwhile. A new search goes by the build id again.
        job.module = job.earlier = nullptr;
        job.frames.clear();
        job.cancellation_helpers.clear();
        job.unnamed = {};
        name(job);
      }
      if (job.unnamed) job.hint = job.module->Hint();
      job.notices = job.module->Notices();
      // Each holds descriptors, of which there may be only 1024.
      if (index >= kMaxOpenModules) job.module.reset();
    }
  };
  std::vector<std::future<void>> workers(std::min(
      {jobs.size(), kMaxThreads, std::max<size_t>(std::thread::hardware_concurrency(), 1)}));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  bool reported = false;
  for (std::future<void>& worker : workers) {
    while (options_.progress &&
           worker.wait_for(std::chrono::milliseconds(400)) == std::future_status::timeout) {
      options_.progress(std::min(done.load(), jobs.size() - 1), jobs.size());
      reported = true;
    }
    worker.get();
  }
  if (reported) options_.progress(jobs.size(), jobs.size());
}

void Symbolizer::Remember(const std::vector<Job>& jobs) {
  const Clock::time_point now = Clock::now();
  for (const Job& job : jobs) {
    if (job.key.empty() || !job.module) continue;
    Cached& cached = modules_[job.key];
    if (cached.module != job.module) cached = {job.module, now, now};
    cached.used = now;
  }
  // A server's old builds must not stay open for ever.
  std::erase_if(modules_, [&](const auto& entry) { return now - entry.second.used > kCloseAfter; });
  while (modules_.size() > kMaxOpenModules) {
    modules_.erase(std::min_element(modules_.begin(), modules_.end(), [](auto& a, auto& b) {
      return a.second.used < b.second.used;
    }));
  }
}

// On arm64 a function such as `read` jumps to the helpers and leaves no frame, so its name is taken
// from its caller's code. Where that does not tell, the outermost helper stays.
void Symbolizer::HideCancellation(Profile& profile, const std::vector<Job>& jobs,
                                  absl::FunctionRef<Line(const Frame&)> add_function) {
  absl::flat_hash_set<uint32_t> helpers;
  for (const Job& job : jobs)
    helpers.insert(job.cancellation_helpers.begin(), job.cancellation_helpers.end());
  const auto callee_of = [&](uint32_t caller) -> std::string {
    const auto job = std::ranges::find_if(
        jobs, [&](const Job& each) { return std::ranges::binary_search(each.locations, caller); });
    if (job == jobs.end() || !job->module) return "";
    const Location& location = profile.locations[caller];
    const Mapping& mapping = profile.mappings[location.mapping];
    return job->module->CalleeAt(mapping.file_offset, location.address - mapping.start);
  };
  absl::flat_hash_map<uint32_t, uint32_t> leaves;
  FoldCancellationHelpers(profile, helpers, [&](uint32_t outermost, uint32_t caller) {
    const auto [leaf, is_new] = leaves.try_emplace(caller, kNone);
    const std::string callee = is_new ? callee_of(caller) : "";
    if (!is_new || callee == kCancellationHelper) return leaf->second;
    if (callee.empty()) return leaf->second = outermost;
    Location location = profile.locations[outermost];
    location.lines = {add_function({callee})};
    profile.locations.push_back(std::move(location));
    return leaf->second = profile.locations.size() - 1;
  });
}

std::vector<std::string> Symbolizer::Symbolize(Profile& profile, const std::string& path) {
  const auto search = std::make_shared<const Search>(
      SearchPaths{options_.sysroot, options_.debug_dirs}, path, profile.RunStartNs());
  std::vector<Job> jobs = Plan(profile);
  Run(profile, search, jobs);
  Remember(jobs);
  FunctionTable functions(profile, options_.full_names);
  for (const Job& job : jobs) {
    const StringId hint = profile.strings.Intern(job.hint);
    for (size_t i = 0; i < job.locations.size(); ++i) {
      Location& location = profile.locations[job.locations[i]];
      profile.mappings[location.mapping].hint = hint;
      for (const Frame& frame : job.frames[i]) location.lines.push_back(functions.Add(frame));
    }
  }
  HideCancellation(profile, jobs, [&](const Frame& frame) { return functions.Add(frame); });
  std::ranges::stable_sort(jobs, std::greater(),
                           [](const Job& job) { return job.locations.size(); });
  std::vector<std::string> notices;
  for (const Job& job : jobs) notices.insert(notices.end(), job.notices.begin(), job.notices.end());
  for (std::string& notice : NameGeneratedCode(profile, *search).notices)
    notices.push_back(std::move(notice));
  return notices;
}

absl::StatusOr<Profile> ReadSymbolized(const std::string& path, SymbolizerOptions options) {
  absl::StatusOr<Profile> profile = ReadProfile(path);
  if (profile.ok()) Symbolizer(std::move(options)).Symbolize(*profile, path);
  return profile;
}

}  // namespace profrt::tools
