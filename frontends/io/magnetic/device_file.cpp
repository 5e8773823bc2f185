#include "frontends/io/magnetic/device_file.h"

#include <algorithm>
#include <cctype>

#include "frontends/io/failure.h"
#include "frontends/io/file.h"
#include "frontends/io/magnetic/formats.h"
#include "frontends/io/netcdf/classic.h"
#include "frontends/io/text.h"

namespace wholestep::io {
namespace {

using plasma::fci::MagneticDevice;

MagneticDevice from_netcdf(const std::filesystem::path& path, const std::vector<double>& currents) {
  const netcdf::Dataset file(path, netcdf::Dataset::Access::read);
  if (magnetic::has_variable(file, "ier_flag")) return magnetic::read_wout(file);
  if (magnetic::has_variable(file, "nextcur")) return magnetic::read_mgrid(file, currents);
  fail_to_read(path, "it is neither VMEC's wout, which has 'ier_flag', nor an mgrid file, which has 'nextcur'");
}

bool mentions_filaments(std::string_view text) {
  constexpr std::size_t preamble = 1 << 16;
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  const auto has = [&](std::string_view word) {
    return !std::ranges::search(text.substr(0, preamble), word, {}, lower).empty();
  };
  return has("periods") && has("filament");
}

MagneticDevice from_text(const std::filesystem::path& path) {
  constexpr int most_mebibytes = 256;
  const std::string text = read_text(path, most_mebibytes);
  if (trimmed(text).starts_with('{')) return magnetic::parse_essos(text, path);
  if (mentions_filaments(text)) return magnetic::parse_makegrid(text, path);
  return magnetic::parse_geqdsk(text, path);
}

}  // namespace

MagneticDevice read_device(const std::filesystem::path& path, const std::vector<double>& currents) {
  const std::string start = read_start(path, netcdf::hdf5_magic.size());
  const bool is_classic = start.starts_with(netcdf::classic_magic) && start.back() < ' ';
  if (is_classic) netcdf::expect_whole_classic_file(path);
  MagneticDevice device = is_classic || start == netcdf::hdf5_magic ? from_netcdf(path, currents) : from_text(path);
  if (!currents.empty() && !std::holds_alternative<plasma::fci::FieldGrid>(device)) {
    fail_to_read(path, "it is no mgrid file, and only those take currents");
  }
  return device;
}

const char* kind_of(const MagneticDevice& device) {
  if (std::holds_alternative<plasma::fci::Geqdsk>(device)) return "geqdsk";
  return std::holds_alternative<plasma::fci::Vmec>(device) ? "vmec" : "coils";
}

}  // namespace wholestep::io
