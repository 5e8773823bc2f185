#include <zip.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include "frontends/io/failure.h"
#include "frontends/io/file.h"
#include "frontends/io/npz.h"

namespace wholestep::io {
namespace {

using Archive = std::shared_ptr<zip_t>;

/// Each entry that is open holds a buffer and a decompressor.
constexpr std::size_t most_open_entries = 1000;

/// The bytes of an entry. They may be compressed, so it reaches any of them by reading those before.
class MemberReader {
 public:
  MemberReader(Archive archive, zip_int64_t index, std::string source)
      : archive_(std::move(archive)), index_(index), source_(std::move(source)) {
    zip_stat_t status{};
    if (zip_stat_index(archive_.get(), index, 0, &status) != 0) fail_to_read(source_, zip_strerror(archive_.get()));
    if (!std::in_range<std::int64_t>(status.size)) fail_as_damaged("its size is impossible");
    size_ = static_cast<std::int64_t>(status.size);
  }

  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] std::int64_t size() const { return size_; }

  /// The stated size could be damaged, so the result grows only with what is there.
  [[nodiscard]] std::string read(std::int64_t offset, std::int64_t count) {
    if (!file_ || offset < position_) rewind();
    while (position_ < offset) std::ignore = next_block(offset - position_);
    std::string bytes;
    while (position_ < offset + count) bytes += next_block(offset + count - position_);
    // libzip verifies the checksum when it meets the end.
    if (position_ == size_ && read_into_block(1) > 0) fail_as_damaged("it is longer than it says");
    return bytes;
  }

 private:
  void rewind() {
    file_.reset(zip_fopen_index(archive_.get(), index_, 0));
    if (!file_) fail_to_read(source_, zip_strerror(archive_.get()));
    position_ = 0;
  }

  std::string_view next_block(std::int64_t most) {
    const std::int64_t count = read_into_block(most);
    if (count == 0) fail_as_damaged("it is shorter than it says");
    position_ += count;
    return {block_.data(), static_cast<std::size_t>(count)};
  }

  std::int64_t read_into_block(std::int64_t most) {
    const zip_int64_t count = zip_fread(file_.get(), block_.data(), std::min(most, std::ssize(block_)));
    if (count < 0) fail_as_damaged(zip_file_strerror(file_.get()));
    return count;
  }

  [[noreturn]] void fail_as_damaged(std::string_view sign) const {
    fail_to_read(source_, fmt::format("it is damaged ({})", sign));
  }

  Archive archive_;
  zip_int64_t index_;
  std::string source_;
  std::int64_t size_ = 0;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_{nullptr, zip_fclose};
  std::int64_t position_ = 0;
  std::array<char, 1 << 16> block_{};
};

class NpzReader {
 public:
  explicit NpzReader(const std::filesystem::path& path) : path_(path), archive_(open_archive(path)) {
    for (zip_int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
      const char* member = zip_get_name(archive_.get(), index, 0);
      if (member == nullptr) fail_to_read(path_, zip_strerror(archive_.get()));
      std::string_view name = member;
      if (name.ends_with(npy_suffix)) name.remove_suffix(npy_suffix.size());
      names_.emplace_back(name);
    }
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  [[nodiscard]] LazyNpyValue open(const std::string& name) const {
    const std::shared_ptr<MemberReader> member = find(name);
    return open_npy({member->size(), std::bind_front(&MemberReader::read, member)}, member->source());
  }

 private:
  static Archive open_archive(const std::filesystem::path& path) {
    if (read_start(path, 2) != "PK") fail_to_read(path, "it is not a .npz file");
    zip_t* archive = zip_open(path.c_str(), ZIP_RDONLY, nullptr);
    if (archive == nullptr) fail_to_read(path, "it is cut short or damaged: its table of contents is unreadable");
    return {archive, zip_discard};
  }

  [[nodiscard]] std::shared_ptr<MemberReader> find(const std::string& name) const {
    const auto found = std::ranges::find(names_, name);
    if (found == names_.end()) fail_to_find(path_, name, names_);
    return std::make_shared<MemberReader>(archive_, found - names_.begin(),
                                          fmt::format("'{}' in {}", name, path_.string()));
  }

  std::filesystem::path path_;
  Archive archive_;
  std::vector<std::string> names_;
};

}  // namespace

LazyNpz open_npz(const std::filesystem::path& path) {
  const NpzReader reader(path);
  if (const std::size_t count = reader.names().size(); count > most_open_entries) {
    fail_to_read(path, fmt::format("it has {} entries, and the limit is {}", count, most_open_entries));
  }
  LazyNpz content;
  for (const std::string& name : reader.names()) {
    LazyNpyValue value = reader.open(name);
    if (auto* text = std::get_if<std::string>(&value)) {
      content.texts.emplace(name, std::move(*text));
    } else {
      content.arrays.emplace(name, std::get<LazyArray>(std::move(value)));
    }
  }
  return content;
}

Npz LazyNpz::whole() const {
  Npz content{.texts = texts};
  for (const auto& [name, array] : arrays) content.arrays.emplace(name, array.whole());
  return content;
}

Npz read_npz(const std::filesystem::path& path) { return open_npz(path).whole(); }

std::vector<std::string> npz_names(const std::filesystem::path& path) { return NpzReader(path).names(); }

LazyNpyValue open_npz_entry(const std::filesystem::path& path, const std::string& name) {
  return NpzReader(path).open(name);
}

std::optional<std::string> read_npz_text(const std::filesystem::path& path, const std::string& name) {
  const NpzReader reader(path);
  if (std::ranges::find(reader.names(), name) == reader.names().end()) return std::nullopt;
  const LazyNpyValue value = reader.open(name);
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr ? std::optional(*text) : std::nullopt;
}

}  // namespace wholestep::io
