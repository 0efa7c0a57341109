#include "tools/fleet/address.h"

#include <arpa/inet.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace profrt::tools {

absl::StatusOr<Address> Address::Parse(const std::string& text) {
  const size_t colon = text.rfind(':');
  const std::string before = colon == std::string::npos ? "" : text.substr(0, colon);
  Address address = {HostOf(before)};
  const bool is_bare_ipv6 = absl::StrContains(before, ':') && !absl::StrContains(before, '[');
  if (is_bare_ipv6 || !absl::SimpleAtoi(text.substr(colon + 1), &address.port) ||
      address.port < 0 || address.port > UINT16_MAX) {
    return absl::InvalidArgumentError("'" + text + "' is not HOST:PORT, such as 127.0.0.1:6060");
  }
  if (address.host.empty()) address.host = "127.0.0.1";
  return address;
}

std::string Address::Text() const {
  return absl::StrCat(absl::StrContains(host, ':') ? "[" + host + "]" : host, ":", port);
}

std::string HostOf(const std::string& authority) {
  const std::string text = absl::AsciiStrToLower(absl::StripAsciiWhitespace(authority));
  return text.starts_with('[') ? text.substr(1, text.find(']') - 1)
                               : text.substr(0, text.find(':'));
}

bool IsLoopback(const std::string& host) {
  in_addr v4 = {};
  in6_addr v6 = {};
  if (inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  if (inet_pton(AF_INET6, host.c_str(), &v6) == 1) {
    return IN6_IS_ADDR_LOOPBACK(&v6) ||
           (IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr[12] == IN_LOOPBACKNET);
  }
  return host == "localhost" || host == "localhost.";
}

}  // namespace profrt::tools
