#include "frontends/io/npz.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include <fmt/core.h>

#include "frontends/io/failure.h"
#include "frontends/io/file.h"

namespace wholestep::io {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Member = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

/// The bytes of each member of an archive, by the name of its entry.
using Members = std::map<std::string, std::string>;

constexpr std::string_view member_suffix = ".npy";

class NpzReader {
 public:
  explicit NpzReader(const std::filesystem::path& path) : path_(path), archive_(open(path)) {
    for (zip_int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
      const char* member = zip_get_name(archive_.get(), index, 0);
      if (member == nullptr) fail_to_read(path_, zip_strerror(archive_.get()));
      std::string_view name = member;
      if (name.ends_with(member_suffix)) name.remove_suffix(member_suffix.size());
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

Members encode_members(const Npz& content, const std::filesystem::path& path) {
  Members members;
  for (const auto& [name, array] : content.arrays) members[name] = encode_npy(array);
  for (const auto& [name, text] : content.texts) {
    if (members.contains(name)) fail_to_write(path, fmt::format("'{}' names both an array and a text", name));
    members[name] = encode_npy(text);
  }
  return members;
}

bool add_member(zip_t* archive, const std::string& name, const std::string& bytes, Compression compression) {
  constexpr zip_uint16_t first_of_january_1980 = 1 << 5 | 1;  // The format's epoch; a real date would vary the bytes.
  constexpr zip_uint32_t deflate_level = 6;                   // As NumPy; libzip's 9 is far slower for little gain.
  zip_source_t* source = zip_source_buffer(archive, bytes.data(), bytes.size(), 0);
  const zip_int64_t index =
      zip_file_add(archive, (name + std::string(member_suffix)).c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) {
    zip_source_free(source);
    return false;
  }
  const zip_int32_t method = compression == Compression::deflate ? ZIP_CM_DEFLATE : ZIP_CM_STORE;
  return zip_set_file_compression(archive, index, method, deflate_level) == 0 &&
         zip_file_set_dostime(archive, index, 0, first_of_january_1980, 0) == 0;
}

/// Builds the archive in memory, because libzip's own way of replacing a file does not wait for the disk.
Source build_archive(const Members& members, Compression compression, const std::filesystem::path& path) {
  Source memory(zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  Archive archive(memory ? zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr) : nullptr, zip_discard);
  if (!archive) throw std::bad_alloc();
  zip_source_keep(memory.get());  // The archive has taken over the first reference.
  for (const auto& [name, bytes] : members) {
    if (!add_member(archive.get(), name, bytes, compression)) fail_to_write(path, zip_strerror(archive.get()));
  }
  if (zip_close(archive.get()) != 0) fail_to_write(path, zip_strerror(archive.get()));
  [[maybe_unused]] const zip_t* freed_by_closing = archive.release();
  return memory;
}

void save(const Source& memory, const std::filesystem::path& path) {
  const auto fail = [&] { fail_to_write(path, zip_error_strerror(zip_source_error(memory.get()))); };
  if (zip_source_open(memory.get()) != 0) fail();
  AtomicFile file(path);
  std::array<char, 1 << 16> block{};
  while (const zip_int64_t count = zip_source_read(memory.get(), block.data(), block.size())) {
    if (count < 0) fail();
    file.append({block.data(), static_cast<std::size_t>(count)});
  }
  file.commit();
}

}  // namespace

void write_npz(const std::filesystem::path& path, const Npz& content, Compression compression) {
  const Members members = encode_members(content, path);
  // libzip removes an archive that has no members. Such a file is just the end record of an empty table of contents.
  if (members.empty()) return write_file(path, "PK\5\6" + std::string(18, '\0'));
  save(build_archive(members, compression, path), path);
}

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

}  // namespace wholestep::io
