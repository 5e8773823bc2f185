#pragma once

#include <optional>
#include <string_view>

#include "frontends/io/netcdf/dataset.h"
#include "frontends/plasma/fci/devices/device.h"

// The reader of each format. A path is for messages.

namespace wholestep::io::magnetic {

using namespace plasma::fci;

inline constexpr int most_periods = 1000;

[[nodiscard]] Geqdsk parse_geqdsk(std::string_view text, const std::filesystem::path& path);
[[nodiscard]] Coils parse_essos(std::string_view text, const std::filesystem::path& path);
[[nodiscard]] Coils parse_makegrid(std::string_view text, const std::filesystem::path& path);
[[nodiscard]] Vmec read_wout(const netcdf::Dataset& file);
[[nodiscard]] FieldGrid read_mgrid(const netcdf::Dataset& file, std::vector<double> currents);

[[nodiscard]] bool has_variable(const netcdf::Dataset& file, const std::string& name);

/// Text that Fortran wrote, a line at a time.
class Lines {
 public:
  Lines(std::string_view text, std::filesystem::path path) : rest_(text), path_(std::move(path)) {}

  /// The next that is not blank. Without one, the file is cut short before what is `wanted`.
  std::string_view next(std::string_view wanted);
  /// Whether the text ended within the last line, before any line feed.
  [[nodiscard]] bool ended_abruptly() const { return ended_abruptly_; }
  /// Throws an InputError that names the last line.
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  std::string_view rest_;
  std::filesystem::path path_;
  int number_ = 0;
  bool ended_abruptly_ = false;
};

[[nodiscard]] std::vector<std::string_view> words_of(std::string_view line);
/// The exponent may start with D, or with only its sign, as in 0.1-100.
[[nodiscard]] std::optional<double> fortran_number(std::string_view text);

}  // namespace wholestep::io::magnetic
