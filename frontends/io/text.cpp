#include "frontends/io/text.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "frontends/io/file.h"

namespace wholestep::io {
namespace {

void expect_text(const std::filesystem::path& path, std::string_view content) {
  const auto refuse = [&](std::string_view cause) { throw InputError(fmt::format("{}:1: {}", path.string(), cause)); };
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) refuse("this is UTF-16; save it as UTF-8");
  if (content.starts_with("\x1F\x8B")) refuse("this is compressed; unpack it with gunzip");
  if (content.starts_with("version https://git-lfs.")) {
    refuse("this is a Git LFS pointer, and not the file itself; fetch that with 'git lfs pull'");
  }
}

}  // namespace

std::string read_text(const std::filesystem::path& path, int most_mebibytes) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::size_t most_bytes = static_cast<std::size_t>(most_mebibytes) << 20;
  // The size of a file tells without a read, but a pipe has none.
  std::error_code has_no_size;
  const bool too_large = std::filesystem::file_size(path, has_no_size) > most_bytes && !has_no_size;
  const std::string content = too_large ? "" : read_start(path, most_bytes + 1);
  if (too_large || content.size() > most_bytes) {
    throw InputError(
        fmt::format("{} is larger than such a file may be, which is {} MiB", path.string(), most_mebibytes));
  }
  expect_text(path, content);
  std::string text;
  for (std::size_t i = content.starts_with(byte_order_mark) ? byte_order_mark.size() : 0; i < content.size(); ++i) {
    if (content[i] == '\r' && content[i + 1] == '\n') continue;
    text += content[i] == '\r' ? '\n' : content[i];
  }
  return text;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\n";
  const std::size_t first = text.find_first_not_of(blanks);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string shown(text.substr(0, longest));
  std::ranges::replace_if(shown, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
  return fmt::format("'{}{}'", shown, text.size() > longest ? "..." : "");
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace wholestep::io
