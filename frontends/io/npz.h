#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <wholestep/array.h>

#include "frontends/io/npy.h"

namespace wholestep::io {

/// The content of a .npz file, by the names that `numpy.load` shows.
struct Npz {
  std::map<std::string, Array> arrays;
  std::map<std::string, std::string> texts;

  friend bool operator==(const Npz&, const Npz&) = default;
};

/// An array whose elements are those of its layers, one after another. They are asked for as they are written.
struct Stack {
  DType dtype = DType::float64;
  Shape shape;
  std::function<LazyArray(std::int64_t)> layer;
};

/// The content of a .npz file that need not fit in memory.
struct LazyNpz {
  std::map<std::string, LazyArray> arrays;
  std::map<std::string, std::string> texts;

  [[nodiscard]] Npz whole() const;
};

/// `none` is `numpy.savez` and `deflate` is `numpy.savez_compressed`, which is slow and gains little on turbulence.
enum class Compression { none, deflate };

/// Writes atomically. The same content always gives the same bytes.
void write_npz(const std::filesystem::path& path, const Npz& content, Compression compression = Compression::none,
               const std::map<std::string, Stack>& stacks = {});
void write_lazy_npz(const std::filesystem::path& path, const LazyNpz& content,
                    Compression compression = Compression::none);

/// Reads every entry and verifies its checksum. A file that is damaged or cut short is an InputError.
[[nodiscard]] Npz read_npz(const std::filesystem::path& path);
/// The arrays keep the file open, so it may be replaced meanwhile. Their rows are read fastest in order, and the
/// checksum of each is verified when its last row is read.
[[nodiscard]] LazyNpz open_npz(const std::filesystem::path& path);

/// The names in a file, and one of its entries. Neither decodes the others, which may be large or of foreign types.
[[nodiscard]] std::vector<std::string> npz_names(const std::filesystem::path& path);
[[nodiscard]] LazyNpyValue open_npz_entry(const std::filesystem::path& path, const std::string& name);
/// Nothing if the file has no text of that name.
[[nodiscard]] std::optional<std::string> read_npz_text(const std::filesystem::path& path, const std::string& name);

}  // namespace wholestep::io
