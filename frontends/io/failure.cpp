#include "frontends/io/failure.h"

#include <system_error>

#include <fmt/format.h>
#include <wholestep/error.h>

namespace wholestep::io {

void fail_to_read(const std::filesystem::path& source, std::string_view cause) {
  throw InputError(fmt::format("cannot read {}: {}", source.string(), cause));
}

void fail_to_find(const std::filesystem::path& source, std::string_view name, const std::vector<std::string>& present) {
  const std::string listed = present.empty() ? "nothing" : fmt::to_string(fmt::join(present, ", "));
  fail_to_read(source, fmt::format("it has no array '{}'; it holds {}", name, listed));
}

void fail_to_write(const std::filesystem::path& path, std::string_view cause) {
  throw Error(fmt::format("cannot write {}: {}", path.string(), cause));
}

void rule_out_lack_of_memory() { ::operator delete(::operator new(8 << 20)); }

std::string describe_errno(int code) { return std::generic_category().message(code); }

}  // namespace wholestep::io
