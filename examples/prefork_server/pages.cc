#include "examples/prefork_server/pages.h"

#include <unistd.h>
#include <zlib.h>

#include <complex>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace example {
namespace {

// The work is kept out of line so that each step is a frame of its own in the profile.

[[gnu::noinline]] std::vector<int> SievePrimes(int limit) {
  std::vector<int> primes;
  std::vector<bool> composite(limit);
  for (int n = 2; n < limit; ++n) {
    if (composite[n]) continue;
    primes.push_back(n);
    for (int multiple = 2 * n; multiple < limit; multiple += n) composite[multiple] = true;
  }
  return primes;
}

[[gnu::noinline]] std::string FormatLines(const std::vector<int>& numbers) {
  std::string text;
  for (const int number : numbers) absl::StrAppend(&text, number, "\n");
  return text;
}

[[gnu::noinline]] std::string DrawMandelbrot(int columns, int rows) {
  constexpr std::string_view kShades = " .:-=+*#%@";
  constexpr size_t kSteps = 100;
  std::string picture;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      const std::complex<double> point(3.0 * column / columns - 2.2, 2.4 * row / rows - 1.2);
      std::complex<double> z;
      size_t step = 0;
      for (; step < kSteps && std::norm(z) < 4; ++step) z = z * z + point;
      picture += kShades[step * (kShades.size() - 1) / kSteps];
    }
    picture += '\n';
  }
  return picture;
}

[[gnu::noinline]] std::string Deflate(const std::string& text) {
  uLongf size = compressBound(text.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(text.data()), text.size());
  packed.resize(size);
  return packed;
}

std::string Response(absl::string_view status, const std::string& body,
                     absl::string_view headers = "") {
  return absl::StrCat("HTTP/1.1 ", status, "\r\nContent-Type: text/plain\r\nConnection: close\r\n",
                      headers, "Content-Length: ", body.size(), "\r\n\r\n", body);
}

}  // namespace

std::string Respond(std::string_view request) {
  const std::string line(request.substr(0, request.find("\r\n")));
  const std::vector<std::string> words = absl::StrSplit(line, ' ');
  if (words.size() != 3 || !absl::StartsWith(words[2], "HTTP/1.")) {
    return Response("400 Bad Request", "Not an HTTP request\n");
  }
  if (words[0] != "GET") return Response("405 Method Not Allowed", "Only GET\n", "Allow: GET\r\n");

  const std::string& path = words[1];
  if (path == "/pid") return Response("200 OK", absl::StrCat(getpid(), "\n"));
  if (path == "/primes") return Response("200 OK", FormatLines(SievePrimes(200'000)));
  if (path == "/fractal") {
    return Response("200 OK", Deflate(DrawMandelbrot(160, 80)), "Content-Encoding: deflate\r\n");
  }
  return Response("404 Not Found", "Try /primes, /fractal or /pid\n");
}

}  // namespace example
