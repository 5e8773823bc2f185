#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "frontends/io/lazy_array.h"

// A history is a netCDF file that grows by one record per output time. It has the variables `time` and `step` and those
// of its layout. It is of the kind that every reader opens, CDF-2, unless one frame of a field exceeds the 4 GiB of
// that kind and needs CDF-5. CDF-2 has no 64-bit integer, so steps are stored in float64, which is exact up to 2^53.

namespace wholestep::io {

/// An axis of the grid: a dimension, and a variable of the same name with the positions of its points.
struct Coordinate {
  std::string name;
  std::string long_name;
  std::vector<double> values;
};

struct HistoryField {
  std::string name;
  std::string long_name;
  /// Names of coordinates, the slowest axis first.
  std::vector<std::string> axes;
  /// float32 or float64.
  DType dtype = DType::float64;
};

struct HistoryDiagnostic {
  std::string name;
  std::string long_name;
};

/// An array that is the same at all times, such as where the cells lie in space.
struct FixedField {
  std::string name;
  std::string long_name;
  std::vector<std::string> axes;
  /// In float64.
  Array values;
  std::string units;
};

struct HistoryLayout {
  std::vector<Coordinate> coordinates;
  std::vector<HistoryField> fields;
  std::vector<HistoryDiagnostic> diagnostics;
  /// A history that lacks them can still be continued. It gains them if it is copied.
  std::vector<FixedField> fixed;
};

/// Global text attributes, such as the resolved deck and the versions of the product and the format.
using Attributes = std::map<std::string, std::string>;

/// One output time. Fields and diagnostics come in the order of the layout, and fields are converted to its types.
struct HistoryRecord {
  std::int64_t step = 0;
  double time = 0;
  std::vector<LazyArray> fields;
  std::vector<double> diagnostics;
};

/// Whenever the process dies, and whenever the disk fills, every record that `append` has returned from is readable.
class HistoryWriter {
 public:
  /// Starts a history with no records. It replaces an earlier file atomically.
  [[nodiscard]] static HistoryWriter create(const std::filesystem::path& path, const HistoryLayout& layout,
                                            const Attributes& attributes);

  /// Continues a history, keeping exactly the records whose step is at most `last_step`. The attributes given are set
  /// and any others kept. A file that is missing, of another layout, or cut short before a record at or after
  /// `last_step`, is an InputError and is left as it was. The file is changed in place, unless it is of the first
  /// format, or an attribute is new or has grown by more than a few lines.
  [[nodiscard]] static HistoryWriter resume(const std::filesystem::path& path, const HistoryLayout& layout,
                                            const Attributes& attributes, std::int64_t last_step);

  HistoryWriter(HistoryWriter&&) noexcept;
  HistoryWriter& operator=(HistoryWriter&&) noexcept;
  ~HistoryWriter();

  /// Steps start at zero or above and must increase. A reader may open the file as soon as this returns.
  void append(const HistoryRecord& record);

  /// Makes the records outlast a power cut too. Call it before writing a restart file that counts on them.
  void flush_to_disk();

  [[nodiscard]] std::int64_t records() const;
  /// The step of the last record, or -1 if there is none.
  [[nodiscard]] std::int64_t last_step() const;

 private:
  struct State;
  explicit HistoryWriter(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// The whole records that a history held when it was opened. Every fault is an InputError.
class HistoryReader {
 public:
  explicit HistoryReader(const std::filesystem::path& path);
  HistoryReader(HistoryReader&&) noexcept;
  HistoryReader& operator=(HistoryReader&&) noexcept;
  ~HistoryReader();

  [[nodiscard]] std::int64_t records() const;
  /// How many more its header counts. A killed writer leaves none such, but a power cut or a broken copy may.
  [[nodiscard]] std::int64_t lost_records() const;
  [[nodiscard]] Attributes attributes() const;
  [[nodiscard]] const std::vector<std::int64_t>& steps() const;
  [[nodiscard]] std::vector<double> times() const { return trace("time"); }
  /// A diagnostic at every record.
  [[nodiscard]] std::vector<double> trace(const std::string& name) const;
  /// A field at one record; -1 is the last.
  [[nodiscard]] Array frame(const std::string& name, std::int64_t record) const {
    return open_frame(name, record).whole();
  }
  /// The same, as an array that must not outlive the reader.
  [[nodiscard]] LazyArray open_frame(const std::string& name, std::int64_t record) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace wholestep::io
