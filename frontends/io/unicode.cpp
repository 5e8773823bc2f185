#include "frontends/io/unicode.h"

#include <iconv.h>

#include <cstdint>

#include <wholestep/error.h>

namespace wholestep::io {
namespace {

std::optional<std::string> transcode(std::string input, const char* from, const char* to, std::size_t growth) {
  std::string output(growth * input.size(), '\0');
  iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) throw Error("the C library cannot convert UTF-8 and UCS-4");
  char* source = input.data();
  char* target = output.data();
  std::size_t source_left = input.size();
  std::size_t target_left = output.size();
  iconv(converter, &source, &source_left, &target, &target_left);
  iconv_close(converter);
  if (source_left != 0) return std::nullopt;
  output.resize(output.size() - target_left);
  return output;
}

}  // namespace

std::optional<std::string> utf8_to_ucs4(std::string_view utf8) {
  return transcode(std::string(utf8), "UTF-8", "UCS-4LE", 4);
}

std::optional<std::string> ucs4_to_utf8(std::string_view ucs4) {
  return transcode(std::string(ucs4), "UCS-4LE", "UTF-8", 1);
}

}  // namespace wholestep::io
