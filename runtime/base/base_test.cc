#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <csignal>
#include <cwchar>
#include <fstream>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "runtime/base/bpf.h"
#include "runtime/base/files.h"
#include "runtime/base/gate.h"
#include "runtime/base/sandbox.h"
#include "runtime/base/syscall.h"
#include "runtime/base/text.h"

namespace profrt {
namespace {

// For what cannot be undone. `body` returns whether all was well.
template <typename Body>
void ExpectInChild(const Body& body) {
  EXPECT_EXIT(_exit(body() ? 0 : 1), ::testing::ExitedWithCode(0), "");
}

std::string Escaped(std::string_view text, Controls controls, size_t room = 256) {
  std::vector<char> out(room);
  return std::string(EscapeText(text, controls, out));
}

// By glibc's decoder, which also takes code points past Unicode's last.
bool IsUtf8(std::string_view text) {
  for (mbstate_t state = {}; !text.empty();) {
    wchar_t point = 0;
    const size_t size = mbrtowc(&point, text.data(), text.size(), &state);
    if (size > 4 || point > 0x10ffff) return false;
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return true;
}

TEST(Text, EscapingGivesUtf8AndChangesOnlyWhatIsNot) {
  ASSERT_NE(setlocale(LC_CTYPE, "C.UTF-8"), nullptr);
  // The bytes at which validity changes.
  constexpr uint8_t kBytes[] = {0,    'a',  0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0,
                                0xc1, 0xc2, 0xdf, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xf5, 0xff};
  std::mt19937 random(1);
  for (int i = 0; i < 100000; ++i) {
    std::string text(1 + random() % 5, 0);
    for (char& c : text) c = static_cast<char>(kBytes[random() % sizeof kBytes]);
    const std::string whole = Escaped(text, Controls::kKeep);
    ASSERT_TRUE(IsUtf8(whole)) << whole;
    ASSERT_EQ(whole == text, IsUtf8(text)) << whole;
    const std::string cut = Escaped(text, Controls::kKeep, random() % 8);
    ASSERT_TRUE(IsUtf8(cut) && whole.starts_with(cut)) << whole;
  }
}

TEST(Text, ControlsAreEscapedOnRequest) {
  EXPECT_EQ(Escaped("a\n\x1b[\x7f\u009b\u00e9", Controls::kEscape),
            "a\\x0a\\x1b[\\x7f\\xc2\\x9b\u00e9");
  EXPECT_EQ(Escaped("a\n\xff", Controls::kKeep), "a\n\\xff");
}

TEST(Text, NumbersRoundTripAndRefuseToWrap) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 10000; ++i) {
    const uint64_t number = random() >> random() % 64;
    const unsigned base = i % 2 == 0 ? 10 : 16;
    FixedText<32> text;
    std::string_view rest = text.AppendNumber(number, base).Append(" kB").view();
    ASSERT_EQ(strtoull(text.c_str(), nullptr, static_cast<int>(base)), number);
    ASSERT_EQ(ConsumeNumber(rest, base), number);
    ASSERT_EQ(rest, " kB");
  }
  const auto parse = [](std::string_view text) { return ConsumeNumber(text); };
  EXPECT_EQ(parse("18446744073709551615"), UINT64_MAX);
  EXPECT_EQ(parse("18446744073709551616"), std::nullopt);
  EXPECT_EQ(parse("-1"), std::nullopt);
}

TEST(Text, FixedTextRemembersACut) {
  FixedText<4> text = {"ab", "cd"};
  EXPECT_FALSE(text.was_cut());
  EXPECT_STREQ(text.Append("e").Append("").c_str(), "abcd");
  EXPECT_TRUE(text.was_cut());
  EXPECT_FALSE(text.Assign("x").was_cut());
}

TEST(Complain, WritesOneLineWhateverThePartsHold) {
  const std::string huge(5000, '\n');
  ::testing::internal::CaptureStderr();
  Complain({huge, "the cause", huge, huge, huge, huge, huge});
  const std::string line = ::testing::internal::GetCapturedStderr();
  EXPECT_TRUE(line.starts_with("profrt: "));
  EXPECT_NE(line.find("the cause"), line.npos);
  EXPECT_EQ(line.find('\n'), line.size() - 1);
}

void CloseReaderOfStandardError() {
  int ends[2];
  if (pipe(ends) != 0) abort();
  close(ends[0]);
  dup2(ends[1], STDERR_FILENO);
  signal(SIGPIPE, SIG_DFL);
}

TEST(Complain, RaisesNoSignal) {
  ExpectInChild([] {
    CloseReaderOfStandardError();
    Complain({"nobody reads this"});
    sigset_t mask;
    return sigprocmask(SIG_BLOCK, nullptr, &mask) == 0 && sigismember(&mask, SIGPIPE) == 0;
  });
  ExpectInChild([] {
    dup2(memfd_create("log", 0), STDERR_FILENO);
    const rlimit nothing = {0, 0};
    const bool is_limited = setrlimit(RLIMIT_FSIZE, &nothing) == 0;
    Complain({"there is no room for this"});
    return is_limited;
  });
}

TEST(Complain, LeavesTheHostsOwnSignalPending) {
  ExpectInChild([] {
    CloseReaderOfStandardError();
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    sigprocmask(SIG_BLOCK, &set, nullptr);
    raise(SIGPIPE);
    Complain({"nobody reads this"});
    return sigpending(&set) == 0 && sigismember(&set, SIGPIPE) == 1;
  });
}

TEST(Files, LinesOfAnyLengthAreVisited) {
  const std::string path = ::testing::TempDir() + "lines";
  std::ofstream(path) << "Name:\tx\n" << std::string(10000, 'y') << "\n\nSigCgt:\t 0a";
  std::vector<size_t> sizes;
  EXPECT_FALSE(FindLine(path.c_str(), [&](std::string_view line) {
    sizes.push_back(line.size());
    return false;
  }));
  EXPECT_EQ(sizes, (std::vector<size_t>{7, 4095, 0, 11}));
  EXPECT_EQ(ReadStatusField(path.c_str(), "SigCgt", 16), 10);
  EXPECT_EQ(ReadStatusField(path.c_str(), "Sig", 16), std::nullopt);
}

TEST(Files, PathsBecomeAbsolute) {
  ExpectInChild([] {
    Path path;
    return chdir("/") == 0 && MakeAbsolute("././p", path) == 0 && path.view() == "/p" &&
           chdir("/proc") == 0 && MakeAbsolute("../p", path) == 0 && path.view() == "/proc/../p" &&
           MakeAbsolute(std::string(4095, 'p'), path) == ENAMETOOLONG;
  });
}

TEST(Syscall, PagesAreProbedWithoutAFault) {
  void* const page = MapPages(PageSize(), MAP_PRIVATE);
  const uintptr_t last_byte = reinterpret_cast<uintptr_t>(page) + PageSize() - 1;
  EXPECT_EQ(ProbePage(last_byte), Readability::kReadable);
  mprotect(page, PageSize(), PROT_NONE);
  for (const uintptr_t address : {last_byte, uintptr_t{1}, uintptr_t{1} << 62, UINTPTR_MAX}) {
    EXPECT_EQ(ProbePage(address), Readability::kUnreadable) << address;
  }
}

TEST(Gate, ClosingWaitsForUsersAndTurnsNewOnesAway) {
  Gate gate;
  ASSERT_TRUE(gate.TryEnter());
  std::atomic<bool> has_left = false;
  std::thread user([&] {
    while (gate.TryEnter()) gate.Leave();
    has_left = true;
    gate.Leave();
  });
  EXPECT_TRUE(gate.Close());
  EXPECT_TRUE(has_left);
  user.join();
  EXPECT_FALSE(gate.TryEnter());
  gate.Reopen();
  EXPECT_TRUE(gate.TryEnter());
}

using Program = std::vector<sock_filter>;

sock_filter Step(unsigned code, uint64_t k, unsigned if_true = 0, unsigned if_false = 0) {
  return {static_cast<uint16_t>(code), static_cast<uint8_t>(if_true),
          static_cast<uint8_t>(if_false), static_cast<uint32_t>(k)};
}

// Takes no arguments and cannot fail, so any error is a filter's.
constexpr int kFilteredCall = SYS_getppid;

Program OnFilteredCall(const Program& body) {
  Program program = {Step(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                     Step(BPF_JMP | BPF_JEQ, kFilteredCall, 1, 0),
                     Step(BPF_RET, SECCOMP_RET_ALLOW)};
  program.insert(program.end(), body.begin(), body.end());
  return program;
}

Program Answering(uint32_t report) { return OnFilteredCall({Step(BPF_RET, report)}); }

// Uses every instruction that seccomp takes, and answers with a digest of its registers.
Program RandomProgram(std::mt19937& random) {
  const auto pick = [&](std::initializer_list<unsigned> from) {
    return from.begin()[random() % from.size()];
  };
  Program body;
  for (unsigned slot = 0; slot < BPF_MEMWORDS; ++slot) body.push_back(Step(BPF_ST, slot));
  constexpr unsigned kSteps = 24;
  for (unsigned rest = kSteps; rest > 0; --rest) {
    const uint32_t k = random() % 2 == 0 ? random() : random() % 4;
    const unsigned source = pick({BPF_K, BPF_X});
    const unsigned reach = std::min(rest, 4U);
    const sock_filter choices[] = {
        Step(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args) + random() % 12 * 4),
        Step(BPF_LD | BPF_W | BPF_ABS, pick({0, offsetof(seccomp_data, arch)})),
        Step(pick({BPF_LD, BPF_LDX}) | pick({BPF_IMM, BPF_LEN}), k),
        Step(pick({BPF_LD | BPF_MEM, BPF_LDX | BPF_MEM, BPF_ST, BPF_STX}), k % BPF_MEMWORDS),
        Step(BPF_ALU | source | pick({BPF_ADD, BPF_SUB, BPF_MUL, BPF_OR, BPF_AND, BPF_XOR}), k),
        Step(BPF_ALU | source | pick({BPF_LSH, BPF_RSH}), k % 32),
        Step(BPF_ALU | pick({BPF_DIV, BPF_NEG}), k | 1),
        Step(BPF_MISC | pick({BPF_TAX, BPF_TXA}), 0),
        Step(BPF_JMP | BPF_JA, k % reach),
        Step(BPF_JMP | source | pick({BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET}), k, random() % reach,
             random() % reach)};
    body.push_back(choices[random() % std::size(choices)]);
  }
  body.insert(body.end(), {Step(BPF_ALU | BPF_ADD | BPF_X, 0), Step(BPF_ALU | BPF_MUL, 2654435761),
                           Step(BPF_ALU | BPF_RSH, 21), Step(BPF_ALU | BPF_ADD, 1),
                           Step(BPF_ALU | BPF_OR, SECCOMP_RET_ERRNO), Step(BPF_RET | BPF_A, 0)});
  return OnFilteredCall(body);
}

bool Install(Program& program) {
  const sock_fprog whole = {static_cast<uint16_t>(program.size()), program.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &whole) == 0;
}

TEST(Seccomp, VerdictsAreTheKernels) {
  std::mt19937 random(3);
  for (int round = 0; round < 500 && !HasFailure(); ++round) {
    // A filter lasts as long as its thread.
    std::thread([&] {
      Program program = RandomProgram(random);
      ASSERT_TRUE(Install(program)) << strerror(errno);
      for (int i = 0; i < 20; ++i) {
        SyscallArgs args;
        for (uint64_t& arg : args) arg = i % 2 == 0 ? random() % 4 : random() << 32 | random();
        seccomp_data call = {kFilteredCall, kAuditArch, 0, {}};
        std::ranges::copy(args, call.args);
        ASSERT_EQ(RunSeccompProgram(program, call),
                  SECCOMP_RET_ERRNO | ErrorOf(UncheckedSyscall(kFilteredCall, args)))
            << "round " << round;
      }
    }).join();
  }
}

TEST(Seccomp, WhatTheKernelWouldKillOrRefuseIsNotAllowed) {
  const sock_filter allow = Step(BPF_RET, SECCOMP_RET_ALLOW);
  EXPECT_TRUE(sandbox::Allows(Program{allow}, 0, {}));
  for (const Program& program : {Program{}, Program{Step(BPF_ALU | BPF_DIV | BPF_X, 0), allow},
                                 Program{Step(BPF_LD | BPF_W | BPF_ABS, 61), allow},
                                 Program{Step(BPF_JMP | BPF_JA, UINT32_MAX), allow}}) {
    EXPECT_FALSE(sandbox::Allows(program, 0, {}));
  }
  // Bytes from a file that was scribbled on, for the sanitizers.
  std::mt19937 random(4);
  for (int round = 0; round < 20000; ++round) {
    Program junk(1 + random() % 8);
    for (sock_filter& step : junk) {
      step = Step(random() % 256, random() % 128, random() % 4, random() % 4);
    }
    ASSERT_FALSE(sandbox::Allows(junk, 0, {})) << round;
  }
}

int DenialOnAnotherThread() {
  int error = -1;
  std::thread([&] { error = sandbox::Denial(kFilteredCall, {}); }).join();
  return error;
}

TEST(Sandbox, AForbiddenCallIsNotMade) {
  ExpectInChild([] {
    Program program = Answering(SECCOMP_RET_KILL_PROCESS);
    sandbox::Add(program, sandbox::Scope::kThread);
    return Install(program) && Syscall(kFilteredCall) == -EPERM && Syscall(SYS_getpid) == getpid();
  });
}

TEST(Sandbox, FiltersKeepTheirScopeAndCanBeWithdrawn) {
  ExpectInChild([] {
    sandbox::Add(Answering(SECCOMP_RET_ERRNO | EIO), sandbox::Scope::kThread);
    const bool is_private = Syscall(kFilteredCall) == -EIO && DenialOnAnotherThread() == 0;
    // One of process scope brings the installing thread's earlier ones with it.
    sandbox::Filter* const shared =
        sandbox::Add(Answering(SECCOMP_RET_LOG), sandbox::Scope::kProcess);
    const bool is_shared = DenialOnAnotherThread() == EIO;
    sandbox::Withdraw(shared);
    return is_private && is_shared && DenialOnAnotherThread() == 0 &&
           Syscall(kFilteredCall) == -EIO;
  });
}

TEST(Sandbox, AServerMayConfineAnyNumberOfThreads) {
  ExpectInChild([] {
    const Program program = Answering(SECCOMP_RET_ERRNO | EIO);
    for (int thread = 0; thread < 100000; ++thread) {
      sandbox::AdoptThreadFilters(nullptr);
      sandbox::Add(program, sandbox::Scope::kThread);
    }
    const sandbox::Filter* const confined = sandbox::ThreadFilters();
    // That one more thread's is refused frees only that thread.
    sandbox::AdoptThreadFilters(nullptr);
    sandbox::Withdraw(sandbox::Add(program, sandbox::Scope::kThread));
    const bool is_free = IsAllowed(kFilteredCall);
    sandbox::AdoptThreadFilters(confined);
    return is_free && Syscall(kFilteredCall) == -EIO && IsAllowed(SYS_getpid);
  });
}

}  // namespace
}  // namespace profrt
