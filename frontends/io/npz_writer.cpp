#include <zip.h>

#include <cstdio>
#include <exception>
#include <list>
#include <memory>
#include <new>
#include <span>

#include <fmt/core.h>

#include "frontends/io/failure.h"
#include "frontends/io/file.h"
#include "frontends/io/npz.h"

namespace wholestep::io {
namespace {

/// What libzip reads or writes through a callback. No exception may cross that library, so one is kept for later.
class Stream {
 public:
  explicit Stream(std::exception_ptr& failure) : failure_(failure) {}
  virtual ~Stream() = default;

  [[nodiscard]] zip_source_t* make_source() {
    zip_source_t* source = zip_source_function_create(call, this, nullptr);
    if (source == nullptr) throw std::bad_alloc();
    return source;
  }

 protected:
  /// As `zip_source_function` lays down.
  virtual zip_int64_t obey(zip_source_cmd_t command, void* data, zip_uint64_t length) = 0;

  static zip_int64_t state_size(void* data, zip_uint64_t size) {
    auto* status = static_cast<zip_stat_t*>(data);
    status->size = size;
    status->valid |= ZIP_STAT_SIZE;
    return sizeof(zip_stat_t);
  }

 private:
  static zip_int64_t call(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    if (command == ZIP_SOURCE_ERROR) return -1;  // The cause is in the exception, and has no code.
    auto& stream = *static_cast<Stream*>(self);
    try {
      return stream.obey(command, data, length);
    } catch (...) {
      if (!stream.failure_) stream.failure_ = std::current_exception();
      return -1;
    }
  }

  std::exception_ptr& failure_;
};

/// The bytes of one entry: a head, and then the layers of any stack.
class MemberStream final : public Stream {
 public:
  MemberStream(std::exception_ptr& failure, std::string head, const Stack* stack)
      : Stream(failure), head_(std::move(head)), stack_(stack), unread_(std::as_bytes(std::span(head_))) {}

 private:
  zip_int64_t obey(zip_source_cmd_t command, void* data, zip_uint64_t length) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
      case ZIP_SOURCE_STAT: return state_size(data, size());
      case ZIP_SOURCE_READ: return read(static_cast<std::byte*>(data), length);
      default: return 0;
    }
  }

  [[nodiscard]] std::size_t size() const {
    if (stack_ == nullptr) return head_.size();
    std::size_t bytes = itemsize(stack_->dtype);
    for (const std::int64_t extent : stack_->shape) bytes *= extent;
    return head_.size() + bytes;
  }

  zip_int64_t read(std::byte* destination, std::size_t most) {
    if (unread_.empty()) take_next_slab();
    const std::size_t count = std::min(most, unread_.size());
    std::ranges::copy(unread_.first(count), destination);
    unread_ = unread_.subspan(count);
    done_ += count;
    return static_cast<zip_int64_t>(count);
  }

  void take_next_slab() {
    slab_ = {};
    if (done_ == size()) return;
    if (!layer_ || next_row_ == layer_->row_count()) {
      layer_ = stack_->layer(next_layer_++);
      next_row_ = 0;
    }
    slab_ = layer_->slab(next_row_, layer_->row_count());
    next_row_ += row_count(slab_);
    unread_ = slab_.bytes();
  }

  std::string head_;
  const Stack* stack_;
  std::optional<LazyArray> layer_;
  std::int64_t next_layer_ = 0;
  std::int64_t next_row_ = 0;
  Array slab_;
  std::span<const std::byte> unread_;
  std::size_t done_ = 0;
};

/// An archive that starts empty. libzip's own way of replacing a file does not wait for the disk.
class Destination final : public Stream {
 public:
  Destination(std::exception_ptr& failure, const std::filesystem::path& path) : Stream(failure), file_(path) {}

 private:
  zip_int64_t obey(zip_source_cmd_t command, void* data, zip_uint64_t length) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT: return state_size(data, 0);
      case ZIP_SOURCE_TELL_WRITE: return file_.seek(0, SEEK_CUR);
      case ZIP_SOURCE_SEEK_WRITE: {
        const auto* target = static_cast<const zip_source_args_seek_t*>(data);
        file_.seek(target->offset, target->whence);
        return 0;
      }
      case ZIP_SOURCE_WRITE:
        file_.append({static_cast<const char*>(data), length});
        return static_cast<zip_int64_t>(length);
      case ZIP_SOURCE_COMMIT_WRITE: file_.commit(); return 0;
      default: return 0;
    }
  }

  AtomicFile file_;
};

class NpzWriter {
 public:
  NpzWriter(const std::filesystem::path& path, Compression compression)
      : path_(path),
        method_(compression == Compression::deflate ? ZIP_CM_DEFLATE : ZIP_CM_STORE),
        destination_(failure_, path),
        archive_(zip_open_from_source(destination_.make_source(), ZIP_TRUNCATE, nullptr), zip_discard) {
    if (!archive_) throw std::bad_alloc();
  }

  void add(const std::string& name, std::string head, const Stack* stack) {
    constexpr zip_uint16_t first_of_january_1980 = 1 << 5 | 1;  // The format's epoch; a real date would vary the bytes.
    constexpr zip_uint32_t deflate_level = 1;  // Higher ones are far slower, and gain little on floating point.
    zip_source_t* source = members_.emplace_back(failure_, std::move(head), stack).make_source();
    const zip_int64_t index =
        zip_file_add(archive_.get(), (name + std::string(npy_suffix)).c_str(), source, ZIP_FL_ENC_UTF_8);
    if (index < 0) zip_source_free(source);
    if (index < 0 || zip_set_file_compression(archive_.get(), index, method_, deflate_level) != 0 ||
        zip_file_set_dostime(archive_.get(), index, 0, first_of_january_1980, 0) != 0) {
      fail();
    }
  }

  void finish() {
    if (zip_close(archive_.get()) != 0) fail();
    [[maybe_unused]] const zip_t* freed_by_closing = archive_.release();
  }

 private:
  [[noreturn]] void fail() const {
    if (failure_) std::rethrow_exception(failure_);
    fail_to_write(path_, zip_strerror(archive_.get()));
  }

  std::filesystem::path path_;
  zip_int32_t method_;
  std::exception_ptr failure_;
  Destination destination_;
  std::list<MemberStream> members_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_;  // Last, because it refers to the streams.
};

}  // namespace

void write_npz(const std::filesystem::path& path, const Npz& content, Compression compression,
               const std::map<std::string, Stack>& stacks) {
  std::map<std::string, std::string> heads;
  const auto add = [&](const std::string& name, std::string head) {
    if (heads.insert({name, std::move(head)}).second) return;
    fail_to_write(path, fmt::format("'{}' names both an array and a text", name));
  };
  for (const auto& [name, array] : content.arrays) add(name, encode_npy(array));
  for (const auto& [name, stack] : stacks) add(name, encode_npy_start(stack.dtype, stack.shape));
  for (const auto& [name, text] : content.texts) add(name, encode_npy(text));
  // libzip removes an archive that has no members. Such a file is just the end record of an empty table of contents.
  if (heads.empty()) return write_file(path, "PK\5\6" + std::string(18, '\0'));

  NpzWriter writer(path, compression);
  for (auto& [name, head] : heads)
    writer.add(name, std::move(head), stacks.contains(name) ? &stacks.at(name) : nullptr);
  writer.finish();
}

void write_lazy_npz(const std::filesystem::path& path, const LazyNpz& content, Compression compression) {
  std::map<std::string, Stack> stacks;
  for (const auto& entry : content.arrays) {
    const LazyArray& array = entry.second;
    stacks[entry.first] = {array.dtype(), array.shape(), [&array](std::int64_t /*only_layer*/) { return array; }};
  }
  write_npz(path, {.texts = content.texts}, compression, stacks);
}

}  // namespace wholestep::io
