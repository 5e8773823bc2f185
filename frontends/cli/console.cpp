#include "frontends/cli/console.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <sstream>

#include "frontends/cli/agreement.h"

namespace wholestep::cli {
namespace {

bool write(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

std::string marked(std::string_view mark, std::string_view message) {
  std::istringstream lines{std::string(message)};
  std::string text;
  for (std::string line; std::getline(lines, line);) text += fmt::format("wholestep: {}: {}\n", mark, line);
  return text;
}

}  // namespace

void tell(std::string_view text) {
  if (is_lead()) write(stderr, text);
}

void warn(std::string_view message) { tell(marked("warning", message)); }
void report_error(std::string_view message) { write(stderr, error_text(message)); }
std::string error_text(std::string_view message) { return marked("error", message); }

void print(std::string_view text) {
  if (!is_lead() || write(stdout, text)) return;
  throw Error(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
}

std::string format_bytes(double bytes) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.3g} {}", bytes, units[unit]);
}

std::string format_duration(double seconds) {
  if (seconds < 10) return fmt::format("{:.2f} s", seconds);
  const double whole = std::round(seconds);
  if (whole < 60) return fmt::format("{:.0f} s", whole);
  const double minutes = std::floor(whole / 60);
  if (minutes < 60) return fmt::format("{:.0f} min {:02.0f} s", minutes, std::fmod(whole, 60));
  return fmt::format("{:.0f} h {:02.0f} min", std::floor(minutes / 60), std::fmod(minutes, 60));
}

std::string counted(long long count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace wholestep::cli
