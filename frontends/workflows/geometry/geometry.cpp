#include <fmt/format.h>
#include <wholestep/geometry.h>
#include <wholestep/machine.h>

#include "frontends/io/file.h"
#include "frontends/io/magnetic/device_file.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/geometry/picture.h"
#include "frontends/workflows/models/devices.h"
#include "frontends/workflows/output/record.h"

namespace wholestep::workflows {
namespace {

using plasma::fci::Portrait;

std::string name_for(const std::filesystem::path& file, const Options& options) {
  std::string name = options.case_name.value_or(file.stem().string());
  expect_case_name(name, "--case-name");
  return name;
}

void fill(GeometryResult& result, const Portrait& portrait) {
  result.axis = {portrait.planes.front().axis.real(), portrait.planes.front().axis.imag()};
  result.volume = portrait.volume;
  for (const Portrait::ClosedLine& line : portrait.closed) {
    result.flux.push_back(line.flux);
    result.iota.push_back(std::abs(line.iota));
  }
  for (const auto& at : portrait.x_points) result.x_points.push_back({at.real(), at.imag()});
  for (const auto& [radius, length] : portrait.open) {
    result.open_radius.push_back(radius);
    result.connection_length.push_back(length);
  }
}

Json findings_json(const GeometryResult& found, const Portrait& portrait) {
  std::vector<double> radius;
  for (const Portrait::ClosedLine& line : portrait.closed) radius.push_back(line.radius);
  Json json{{"field_periods", portrait.periods},
            {"axis", found.axis},
            {"axis_field", portrait.axis_field},
            {"volume", found.volume},
            {"flux", found.flux},
            {"iota", found.iota},
            {"radius", radius}};
  if (!portrait.closed.empty()) json["helicity"] = portrait.closed.back().iota > 0 ? 1 : -1;
  if (!found.x_points.empty()) json["x_points"] = found.x_points;
  if (!found.open_radius.empty())
    json.update({{"open_radius", found.open_radius}, {"connection_length", found.connection_length}});
  return json;
}

std::string findings_text(const GeometryResult& found, const Portrait& portrait) {
  const auto entry = [](std::string_view name, const std::string& value) {
    return fmt::format("  {:<20}{}\n", name, value);
  };
  const auto place = [](const std::array<double, 2>& at) {
    return fmt::format("R = {:.6f} m, Z = {:.6f} m", at[0], std::abs(at[1]) < 5e-7 ? 0 : at[1]);
  };
  std::string text = portrait.periods == 0 ? "axisymmetric\n" : counted(portrait.periods, "field period") + "\n";
  text += entry("axis", fmt::format("{}, B = {:.5g} T", place(found.axis), portrait.axis_field));
  for (const auto& at : found.x_points) text += entry("X-point", place(at));
  if (!found.flux.empty()) {
    text += entry("volume", fmt::format("{:.6g} m^3", found.volume));
    text += entry("iota", fmt::format("{:.5f} at flux {:.3g}, to {:.5f} at {:.3g}", found.iota.front(),
                                      found.flux.front(), found.iota.back(), found.flux.back()));
  }
  if (found.open_radius.empty()) return text;
  return text + entry("connection length",
                      fmt::format("{:.3g} m at R = {:.4f} m, to {:.3g} m at {:.4f} m", found.connection_length.front(),
                                  found.open_radius.front(), found.connection_length.back(), found.open_radius.back()));
}

Assessment assess(const std::filesystem::path& record, const Settings& ours) {
  if (!exists(record))
    return {Standing::foreign, fmt::format("no {} says which file they describe", record.filename().string())};
  const Settings theirs = provenance_in_record(io::read_file(record), record).settings;
  if (theirs == ours) return {Standing::finished};
  return {Standing::foreign,
          fmt::format("they describe another field: {}", fmt::join(differences(theirs, ours), "; "))};
}

Portrait portrait_of(const plasma::fci::MagneticDevice& device, const std::filesystem::path& file) try {
  return plasma::fci::portray(device);
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", file.string(), error.what()));
}

GeometryResult describe(const std::filesystem::path& file, const std::vector<double>& currents, const Options& options,
                        Reporter& reporter) {
  if (options.resume) throw InputError("geometry cannot be resumed");
  const plasma::fci::MagneticDevice device = io::read_device(file, currents);
  const Settings settings{{"geometry.file", checksum_of(file)},
                          {"geometry.currents", fmt::format("[{}]", fmt::join(currents, ", "))}};
  const Portrait portrait = portrait_of(device, file);
  if (portrait.closed.empty()) reporter.warn("no traced line lies on a closed surface, so the volume is given as 0");

  const std::string name = name_for(file, options);
  const std::filesystem::path folder = options.output_dir.value_or("output");
  const std::filesystem::path plot = folder / (name + "_geometry_poincare.png");
  const std::filesystem::path record = folder / (name + "_geometry.json");
  const FolderLock lock(folder, name + "_geometry");
  const Claim claim({.inputs = {{file, "the geometry"}},
                     .groups = {{{plot, record}, [&] { return assess(record, settings); }}},
                     .overwrite = options.overwrite});
  GeometryResult found;
  fill(found, portrait);
  Json json{{"format_version", 1}, {"wholestep_version", version()}, {"kind", io::kind_of(device)}};
  json.update(findings_json(found, portrait));
  json.update({{"settings", settings}, {"changes", Json::array()}});
  on_lead([&] {
    std::filesystem::remove(plot);
    write_json(record, json);
    io::write_section_plot(plot, picture_of(portrait, file.filename().string()));
  });
  const std::string summary = fmt::format("{}: {}, {}Wrote\n{}", file.filename().string(), io::kind_of(device),
                                          findings_text(found, portrait), files_text({record, plot}));
  static_cast<Result&>(found) = reporter.result(summary, {}, {record, plot});
  return found;
}

}  // namespace
}  // namespace wholestep::workflows

namespace wholestep {

GeometryResult geometry(const std::filesystem::path& file, const std::vector<double>& currents, const Options& options,
                        const Observer& observer) {
  workflows::Reporter reporter(observer);
  return workflows::describe(file, currents, options, reporter);
}

}  // namespace wholestep
