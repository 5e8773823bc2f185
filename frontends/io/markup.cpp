#include "frontends/io/markup.h"

#include <fmt/core.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

namespace wholestep::io {

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    result +=
        std::string_view("&<>\"'").find(c) == std::string_view::npos ? std::string(1, c) : fmt::format("&#{};", int{c});
  }
  return result;
}

std::string embedded_png(const std::string& png, std::string_view description) {
  using namespace boost::archive::iterators;
  using Base64 = base64_from_binary<transform_width<const char*, 6, 8>>;
  return fmt::format(R"(<img alt="{}" src="data:image/png;base64,{}{}">)", escaped(description),
                     std::string(Base64(png.data()), Base64(png.data() + png.size())),
                     std::string((3 - png.size() % 3) % 3, '='));
}

}  // namespace wholestep::io
