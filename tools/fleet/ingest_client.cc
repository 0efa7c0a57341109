#include "tools/fleet/ingest_client.h"

#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "tools/base/input_file.h"
#include "tools/base/status.h"
#include "tools/fleet/address.h"

namespace profrt::tools {
namespace {

using CurlLong = long;  // NOLINT(google-runtime-int): libcurl's type
using Kind = Reply::Kind;

constexpr int64_t kNanosPerSecond = 1'000'000'000;
constexpr size_t kMaxAnswerSize = 1 << 20;
constexpr size_t kMaxShownAnswer = 400;

// From `file` if one is given, else from the environment.
absl::StatusOr<std::string> ReadSecret(const std::string& file, const char* variable) {
  const char* const value = std::getenv(variable);
  std::string text = value == nullptr ? "" : value;
  if (!file.empty()) {
    const absl::StatusOr<std::unique_ptr<InputFile>> input = InputFile::OpenRegular(file);
    const absl::StatusOr<std::string> read =
        input.ok() ? (*input)->ReadAll(1 << 20) : input.status();
    PROFRT_RETURN_IF_ERROR(About(file, read.status()));
    text = *read;
  }
  absl::StripAsciiWhitespace(&text);
  if (!file.empty() && text.empty()) return absl::InvalidArgumentError(file + ": is empty");
  if (!std::ranges::all_of(text, absl::ascii_isprint)) {
    return absl::InvalidArgumentError(
        absl::StrCat(file.empty() ? variable : file, ": is not one line of printable ASCII"));
  }
  return text;
}

std::string UrlPart(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, 0) != CURLUE_OK) return "";
  const absl::Cleanup release = [text] { curl_free(text); };
  return text;
}

// The system's file of authorities, or null. The libcurl of a release archive knows only Debian's.
const char* SystemAuthorities() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return nullptr;
}

size_t KeepAnswer(char* bytes, size_t /*one*/, size_t size, void* answer) {
  return static_cast<std::string*>(answer)->append(bytes, size).size() > kMaxAnswerSize ? 0 : size;
}

int IsCancelled(void* flag, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return *static_cast<std::atomic<bool>*>(flag) ? 1 : 0;
}

// Pyroscope's yes is empty, and a gateway's is brief. A login page also comes with status 200.
bool IsAcknowledgement(absl::string_view answer) {
  return answer.empty() || absl::EqualsIgnoreCase(answer, "ok") ||
         (absl::StartsWith(answer, "{") && absl::EndsWith(answer, "}"));
}

bool HasAny(const std::string& answer, std::initializer_list<const char*> texts) {
  return std::ranges::any_of(texts,
                             [&](const char* text) { return absl::StrContains(answer, text); });
}

// Pyroscope answers 429 for any limit and 422 for all else, so only the text tells causes apart.
// Its checks come before it writes. Any other failure may come after, as a flush that timed out.
Kind Classify(CurlLong code, const std::string& answer) {
  if (code / 100 == 2) return IsAcknowledgement(answer) ? Kind::kStored : Kind::kInDoubt;
  if (code / 100 == 5 && code != 503) return Kind::kInDoubt;
  if (HasAny(answer, {"outside of ingestion window"})) return Kind::kTooOld;
  if (code == 413 || HasAny(answer, {"exceeds the size limit", "exceeds the samples count limit",
                                     "decompressed size exceeds"})) {
    return Kind::kTooLarge;
  }
  if (HasAny(answer, {"series limit exceeded"})) return Kind::kSeriesLimit;
  const bool failed_a_check = HasAny(answer, {"invalid_argument: ", "parsing IngestInput"});
  return code == 422 && !failed_a_check ? Kind::kInDoubt : Kind::kNotStored;
}

const char* Advice(CurlLong code) {
  if (code / 100 == 2) return ", but not as Pyroscope does (check --url)";
  if (code / 100 == 3) return " (redirects are not followed; check --url)";
  if (code == 401 || code == 403) return " (check the token and the tenant)";
  return code == 404 || code == 405 ? " (check --url)" : "";
}

}  // namespace

IngestClient::IngestClient(PushOptions options)
    : options_(std::move(options)), curl_(curl_easy_init(), curl_easy_cleanup) {}

absl::StatusOr<std::unique_ptr<IngestClient>> IngestClient::Create(const PushOptions& options,
                                                                   const std::string& series_name) {
  std::unique_ptr<IngestClient> client(new IngestClient(options));
  if (!client->curl_) return absl::InternalError("cannot start libcurl");
  PROFRT_RETURN_IF_ERROR(About("--url", client->SetUrl(series_name)));
  PROFRT_RETURN_IF_ERROR(client->ReadCredentials().status());
  if (!options.ca_file.empty()) {
    PROFRT_RETURN_IF_ERROR(
        About(options.ca_file, InputFile::OpenRegular(options.ca_file).status()));
  }
  return client;
}

// No message repeats the URL as it was given, since it may hold a password.
absl::Status IngestClient::SetUrl(const std::string& series_name) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> owner(curl_url(), curl_url_cleanup);
  CURLU* const url = owner.get();
  const std::string given(absl::StripAsciiWhitespace(options_.url));
  const CURLUcode error = curl_url_set(url, CURLUPART_URL, given.c_str(), 0);
  const std::string scheme = UrlPart(url, CURLUPART_SCHEME);
  if (error != CURLUE_OK || (scheme != "http" && scheme != "https")) {
    return absl::InvalidArgumentError(
        absl::StrCat("not an http:// or https:// URL, such as http://localhost:4040",
                     error == CURLUE_OK ? "" : absl::StrCat(" (", curl_url_strerror(error), ")")));
  }
  if (!UrlPart(url, CURLUPART_USER).empty() || !UrlPart(url, CURLUPART_PASSWORD).empty()) {
    return absl::InvalidArgumentError(
        "any user can read a command line, so put the user in PROFRT_PUSH_USER and the password "
        "in PROFRT_PUSH_TOKEN or --token-file");
  }
  is_encrypted_ = scheme == "https";
  is_local_ = IsLoopback(HostOf(UrlPart(url, CURLUPART_HOST)));
  std::string path = UrlPart(url, CURLUPART_PATH);
  while (path.ends_with('/')) path.pop_back();
  if (!path.ends_with("/ingest")) path += "/ingest";
  curl_url_set(url, CURLUPART_PATH, path.c_str(), 0);
  curl_url_set(url, CURLUPART_FRAGMENT, nullptr, 0);
  curl_url_set(url, CURLUPART_QUERY, ("name=" + series_name).c_str(),
               CURLU_APPENDQUERY | CURLU_URLENCODE);
  url_ = UrlPart(url, CURLUPART_URL);
  shown_url_ = url_.substr(0, url_.find('?'));
  return absl::OkStatus();
}

// For each request, so that a token can be replaced while we run.
absl::StatusOr<IngestClient::Credentials> IngestClient::ReadCredentials() const {
  PROFRT_ASSIGN_OR_RETURN(user, ReadSecret("", "PROFRT_PUSH_USER"));
  PROFRT_ASSIGN_OR_RETURN(token, ReadSecret(options_.token_file, "PROFRT_PUSH_TOKEN"));
  PROFRT_ASSIGN_OR_RETURN(tenant, ReadSecret(options_.tenant_file, "PROFRT_PUSH_TENANT"));
  if (!token.empty() && !is_encrypted_ && !is_local_ && !options_.allow_plain_token) {
    return absl::InvalidArgumentError(
        "the token would cross the network unencrypted: use https://, or --allow-plain-token");
  }
  return Credentials{user, token, tenant};
}

Reply IngestClient::Send(const Upload& upload) {
  const absl::StatusOr<Credentials> credentials = ReadCredentials();
  if (!credentials.ok()) return {Kind::kNotStored, credentials.status()};
  const auto& [user, token, tenant] = *credentials;
  const std::string basic = user.empty() ? "" : absl::Base64Escape(user + ":" + token);
  curl_slist* headers = nullptr;
  const absl::Cleanup release = [&] { curl_slist_free_all(headers); };
  const auto add = [&](const std::string& line) {
    headers = curl_slist_append(headers, line.c_str());
  };
  add("Content-Type: application/octet-stream");
  add("Expect:");
  if (!token.empty())
    add("Authorization: " + (user.empty() ? "Bearer " + token : "Basic " + basic));
  if (!tenant.empty()) add("X-Scope-OrgID: " + tenant);

  const int64_t from = upload.time_ns / kNanosPerSecond;
  const int64_t until = std::max((upload.time_ns + upload.duration_ns) / kNanosPerSecond, from + 1);
  std::string url =
      absl::StrCat(url_, "&from=", from, "&until=", until, "&format=pprof&spyName=profrt");
  if (upload.period_ns > 0)
    absl::StrAppend(&url, "&sampleRate=", kNanosPerSecond / upload.period_ns);
  std::string answer;
  std::array<char, CURL_ERROR_SIZE> detail = {};
  CURL* const curl = curl_.get();
  const absl::Cleanup reset = [curl] { curl_easy_reset(curl); };
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "profrt");
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, upload.body.data());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(upload.body.size()));
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, CurlLong{options_.timeout.count() / 1'000'000});
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, CurlLong{1});
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, KeepAnswer);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, CurlLong{0});
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, IsCancelled);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &is_cancelled_);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  if (is_local_) curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
  curl_easy_setopt(curl, CURLOPT_CAINFO,
                   options_.ca_file.empty() ? SystemAuthorities() : options_.ca_file.c_str());
  const CURLcode error = curl_easy_perform(curl);

  CurlLong code = 0;
  curl_off_t sent = 0;
  curl_off_t retry_after = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &code);
  curl_easy_getinfo(curl, CURLINFO_SIZE_UPLOAD_T, &sent);
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
  if (error != CURLE_OK && code < 300) {
    const char* const cause = detail[0] != '\0' ? detail.data() : curl_easy_strerror(error);
    return {sent == 0 ? Kind::kNotStored : Kind::kInDoubt,
            absl::UnavailableError(absl::StrCat(shown_url_, ": ", cause))};
  }
  absl::StripAsciiWhitespace(&answer);
  const Kind kind = Classify(code, answer);
  if (kind == Kind::kStored) return {kind, absl::OkStatus()};
  // A store may quote the request's headers.
  absl::StrReplaceAll({{token, "[token]"}, {basic, "[token]"}, {tenant, "[tenant]"}}, &answer);
  return {kind,
          absl::UnavailableError(absl::StrCat(shown_url_, " answered ", code, Advice(code),
                                              answer.empty() ? "" : ": ",
                                              answer.substr(0, kMaxShownAnswer))),
          std::chrono::seconds(retry_after)};
}

}  // namespace profrt::tools
