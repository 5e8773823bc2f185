#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <cctype>

#include "frontends/io/failure.h"
#include "frontends/io/magnetic/formats.h"
#include "frontends/io/text.h"

namespace wholestep::io::magnetic {

std::string_view Lines::next(std::string_view wanted) {
  while (!rest_.empty()) {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    ended_abruptly_ = line.size() == rest_.size();
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    ++number_;
    if (!trimmed(line).empty()) return line.substr(0, line.find_last_not_of(" \t") + 1);
  }
  if (number_ == 0) fail_to_read(path_, "it is empty");
  fail_to_read(path_, fmt::format("it is cut short: it ends at line {}, before {}", number_, wanted));
}

void Lines::refuse(std::string_view problem) const {
  throw InputError(fmt::format("{}:{}: {}{}", path_.string(), number_, problem,
                               ended_abruptly_ ? "; the file ends in this line, so it may be cut short" : ""));
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (line = trimmed(line); !line.empty(); line = trimmed(line.substr(words.back().size()))) {
    words.push_back(line.substr(0, line.find_first_of(" \t")));
  }
  return words;
}

std::optional<double> fortran_number(std::string_view text) {
  std::string number(trimmed(text));
  std::ranges::replace_if(number, [](char letter) { return letter == 'D' || letter == 'd'; }, 'E');
  const std::size_t sign = number.find_last_of("+-");
  const bool has_bare_exponent = sign != std::string::npos && sign > 0 && sign + 4 == number.size();
  if (has_bare_exponent && std::isdigit(static_cast<unsigned char>(number[sign - 1])) != 0)
    number.insert(number.begin() + sign, 'E');
  return parse_number(number);
}

}  // namespace wholestep::io::magnetic
