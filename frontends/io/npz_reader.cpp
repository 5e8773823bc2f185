#include <zip.h>

#include <algorithm>
#include <array>
#include <memory>

#include <fmt/core.h>

#include "frontends/io/failure.h"
#include "frontends/io/file.h"
#include "frontends/io/npz.h"

namespace wholestep::io {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Member = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

class NpzReader {
 public:
  explicit NpzReader(const std::filesystem::path& path) : path_(path), archive_(open(path)) {
    for (zip_int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
      const char* member = zip_get_name(archive_.get(), index, 0);
      if (member == nullptr) fail_to_read(path_, zip_strerror(archive_.get()));
      std::string_view name = member;
      if (name.ends_with(npy_suffix)) name.remove_suffix(npy_suffix.size());
      names_.emplace_back(name);
    }
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  [[nodiscard]] NpyValue read(const std::string& name) const {
    const auto found = std::ranges::find(names_, name);
    if (found == names_.end()) fail_to_find(path_, name, names_);
    const std::string source = fmt::format("'{}' in {}", name, path_.string());
    return decode_npy(extract(found - names_.begin(), source), source);
  }

 private:
  static Archive open(const std::filesystem::path& path) {
    if (read_start(path, 2) != "PK") fail_to_read(path, "it is not a .npz file");
    Archive archive(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
    if (!archive) fail_to_read(path, "it is cut short or damaged: its table of contents is unreadable");
    return archive;
  }

  /// Reads to the end, where libzip verifies the checksum. The stated size could be damaged, so it sizes nothing.
  [[nodiscard]] std::string extract(zip_int64_t index, const std::string& source) const {
    const Member member(zip_fopen_index(archive_.get(), index, 0), zip_fclose);
    if (!member) fail_to_read(source, zip_strerror(archive_.get()));
    std::string bytes;
    std::array<char, 1 << 16> block{};
    while (const zip_int64_t count = zip_fread(member.get(), block.data(), block.size())) {
      if (count < 0) fail_to_read(source, fmt::format("it is damaged ({})", zip_file_strerror(member.get())));
      bytes.append(block.data(), count);
    }
    return bytes;
  }

  std::filesystem::path path_;
  Archive archive_;
  std::vector<std::string> names_;
};

}  // namespace

Npz read_npz(const std::filesystem::path& path) {
  const NpzReader reader(path);
  Npz content;
  for (const std::string& name : reader.names()) {
    NpyValue value = reader.read(name);
    if (auto* array = std::get_if<Array>(&value)) {
      content.arrays.emplace(name, std::move(*array));
    } else {
      content.texts.emplace(name, std::get<std::string>(std::move(value)));
    }
  }
  return content;
}

std::vector<std::string> npz_names(const std::filesystem::path& path) { return NpzReader(path).names(); }

NpyValue read_npz_entry(const std::filesystem::path& path, const std::string& name) {
  return NpzReader(path).read(name);
}

std::optional<std::string> read_npz_text(const std::filesystem::path& path, const std::string& name) {
  const NpzReader reader(path);
  if (std::ranges::find(reader.names(), name) == reader.names().end()) return std::nullopt;
  const NpyValue value = reader.read(name);
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr ? std::optional(*text) : std::nullopt;
}

}  // namespace wholestep::io
