#include "frontends/exported/format.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <random>

#include "runtime/kernel_cache.h"

namespace wholestep::exported {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view magic = "wholestep export ";
constexpr int format_version = 2;

using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

std::error_code last_error() { return {errno, std::generic_category()}; }

/// Unlike a cache entry, an export cannot be made again where it is used, so it is synced before it is renamed.
std::error_code write_durably(const fs::path& file, std::string_view bytes) {
  const Stream stream(std::fopen(file.c_str(), "wxe"), std::fclose);
  const bool written = stream && std::fwrite(bytes.data(), 1, bytes.size(), stream.get()) == bytes.size() &&
                       std::fflush(stream.get()) == 0 && fsync(fileno(stream.get())) == 0;
  return written ? std::error_code() : last_error();
}

std::string read_after_magic(const fs::path& file) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(file, error);
  if (error) throw InputError(error.message());
  const Stream stream(std::fopen(file.c_str(), "re"), std::fclose);
  if (!stream) throw InputError(last_error().message());
  // Some other file may be far too large to read whole.
  std::string bytes(magic.size(), '\0');
  if (std::fread(bytes.data(), 1, magic.size(), stream.get()) > size || bytes != magic)
    throw InputError("it is not a wholestep export");
  bytes.resize(size - magic.size());
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stream.get()));
  return bytes;
}

std::string_view take_line(std::string_view& bytes) {
  const std::string_view line = bytes.substr(0, bytes.find('\n'));
  bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
  return line;
}

[[noreturn]] void refuse_as_damaged() { throw InputError("it is damaged or cut short"); }

/// Before the checksum, which a later format may compute differently.
void check_version(std::string_view text) {
  int version = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), version).ptr;
  if (end != std::to_address(text.end()) || version < 1) refuse_as_damaged();
  if (version <= format_version) return;
  throw InputError(
      fmt::format("it is in format {}, and this release of wholestep reads formats up to {}", version, format_version));
}

}  // namespace

void write_file(const fs::path& file, Contents contents) {
  const std::string body = encode(std::move(contents));
  std::random_device random;
  const fs::path temporary = fmt::format("{}.{:08x}{:08x}", file.string(), random(), random());
  std::error_code error =
      write_durably(temporary, fmt::format("{}{}\n{}\n{}", magic, format_version, runtime::digest(body), body));
  if (!error) fs::rename(temporary, file, error);
  if (!error) return;
  std::error_code ignored;
  fs::remove(temporary, ignored);
  throw InputError(fmt::format("cannot write {}: {}", file.string(), error.message()));
}

Contents read_file(const fs::path& file) {
  const std::string after_magic = read_after_magic(file);
  std::string_view rest = after_magic;
  check_version(take_line(rest));
  const std::string_view checksum = take_line(rest);
  if (checksum != runtime::digest(rest)) refuse_as_damaged();
  return decode(rest);
}

}  // namespace wholestep::exported
