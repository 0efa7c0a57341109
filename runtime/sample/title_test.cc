#include "runtime/sample/title.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "tools/profile/roles.h"

namespace profrt {
namespace {

std::string RoleOf(std::string_view title) {
  tools::Profile profile;
  profile.label_sets = {{{profile.strings.Intern("process"), profile.strings.Intern(title)}}};
  const tools::Roles roles(profile);
  return roles.Name(roles.Of(0));
}

TEST(Title, LosesItsParticularsAndKeepsItsRole) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {"postgres: alice shop 10.0.0.1(5121) UPDATE", "postgres: alice shop"},
      {"postgres: 15/main: alice shop2 ::1(40000) idle", "postgres: 15/main: alice shop2"},
      {"postgres: alice shop [local] UPDATE", ""},
      {"postgres: parallel worker for PID 7", "postgres: parallel worker for PID"},
      {"chromium --type=renderer --id=7", "chromium --type=renderer"},
      {"app: GET /orders/17", "app: GET"},
      {"unicorn worker[3] -c x", ""},
      {"Job 2 v.py: grandchild", ""},
      {"python3.11", ""},
      {"", ""},
  };
  for (const auto& [title, start] : kCases) {
    EXPECT_EQ(WithoutParticulars(title), start.empty() ? title : start);
    EXPECT_EQ(RoleOf(WithoutParticulars(title)), RoleOf(title));
  }
  EXPECT_EQ(WithoutParticulars("postgres: a b db.example(51210) idle"), "postgres: a b");
}

}  // namespace
}  // namespace profrt
