#include "frontends/io/crystal/data_file.h"

#include <fmt/format.h>
#include <wholestep/error.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <sstream>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/goniometer.h"
#include "frontends/io/crystal/block_reader.h"

namespace wholestep::io {
namespace {

using cif::BlockReader;
using cif::Column;
using cif::Field;

/// The "key: value" lines in which PETS sums up the experiment.
class Summary {
 public:
  Summary(const std::filesystem::path& path, const BlockReader& block) : file_(path.string()), line_(block.line()) {
    for (const char* tag : {"_diffrn_measurement_details", "_diffrn_reflns_reduction_process"}) {
      if (const std::optional<Field> field = block.find({tag})) add_lines(*field);
    }
  }

  [[nodiscard]] int line() const { return line_; }
  [[nodiscard]] bool has_line(const std::string& key) const { return entries_.contains(key); }

  [[nodiscard]] std::optional<Field> find(const std::string& key) const {
    const auto found = entries_.find(key);
    return found == entries_.end() ? std::nullopt : std::optional(Field(file_, found->first, found->second));
  }

 private:
  void add_lines(const Field& field) {
    if (entries_.empty()) line_ = field.line();
    std::istringstream lines(field.text());
    int number = field.line();
    for (std::string line; std::getline(lines, line); ++number) {
      const std::size_t colon = std::min(line.find(':'), line.size());
      const std::string_view value = trimmed(std::string_view(line).substr(std::min(colon + 1, line.size())));
      entries_.emplace(lower_case(trimmed(line.substr(0, colon))), cif::Value{std::string(value), true, number});
    }
  }

  std::string file_;
  int line_;
  std::map<std::string, cif::Value> entries_;
};

bloch::Geometry geometry_named(const Field& field) {
  std::string name = lower_case(field.text());
  std::erase_if(name, [](unsigned char letter) { return std::isalpha(letter) == 0; });
  if (name == "precession") return bloch::Geometry::precession;
  if (name != "continuousrotation") field.refuse("but must be 'continuous rotation' or 'precession'");
  return bloch::Geometry::continuous_rotation;
}

bloch::Geometry read_geometry(const Summary& summary, const BlockReader& block, const bloch::Measurement& data) {
  if (const auto stated = summary.find("data collection geometry")) return geometry_named(*stated);
  const std::optional<bloch::Geometry> evident = bloch::evident_geometry(data);
  if (!evident) {
    block.fail(summary.line(),
               "the reflections do not show how the data were collected; add the line 'data collection geometry: "
               "precession' or 'data collection geometry: continuous rotation' to _diffrn_measurement_details");
  }
  block.warn(summary.line(),
             fmt::format("no 'data collection geometry' is stated, and the reflections are those of {}",
                         evident == bloch::Geometry::precession ? "precession" : "continuous rotation"));
  return *evident;
}

void read_summary(const Summary& summary, const BlockReader& block, bloch::Measurement& data) {
  const auto axis =
      summary.find(summary.has_line("rotation axis position") ? "rotation axis position" : "tilt axis position");
  if (!axis) block.fail(summary.line(), "_diffrn_measurement_details has no line 'rotation axis position: <degrees>'");
  data.axis_azimuth = axis->number_within(-720, 720);
  if (const auto mosaicity = summary.find("mosaicity")) data.mosaicity = mosaicity->number_within(0, 90);
  // DIALS writes a zero for a limit that it does not know.
  if (const auto limit = summary.find("dstarmax"); limit && limit->number_within(0, 100) > 0) {
    data.dstar_max = limit->number();
  }
}

bloch::Matrix3 read_orientation(const BlockReader& block) {
  const auto entry = [&](int i, int j) { return block.required(fmt::format("_diffrn_orient_matrix_UB_{}{}", i, j)); };
  bloch::Matrix3 ub{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) ub[i][j] = entry(i + 1, j + 1).number_within(-10, 10);
  }
  if (std::abs(bloch::determinant(ub)) < 1e-10) block.fail(entry(1, 1).line(), "the matrix UB is singular");
  return ub;
}

double read_half_range(const Column& angles) {
  const double first = angles.front().number_within(0, 45);
  if (first == 0) angles.front().refuse("but must be positive: it is half a frame's range, or the cone's half-angle");
  for (const Field& angle : angles) {
    if (std::abs(angle.number() - first) < 1e-6) continue;
    angle.refuse(fmt::format("but must be the same in all rows, and line {} has {:g}", angles.front().line(), first));
  }
  return first;
}

std::vector<bloch::Frame> read_frames(const BlockReader& block, const Column& ids) {
  const Column alphas = block.required_column_beside(ids, "_diffrn_zone_axis_alpha");
  const Column betas = block.required_column_beside(ids, "_diffrn_zone_axis_beta");
  const Column omegas = block.required_column_beside(ids, "_diffrn_zone_axis_omega");
  std::vector<bloch::Frame> frames;
  for (std::size_t row = 0; row < ids.size(); ++row) {
    const auto angle = [&](const Column& column) { return column[row].number_within(-720, 720); };
    frames.push_back({.alpha = angle(alphas), .beta = angle(betas), .omega = angle(omegas)});
  }
  return frames;
}

std::map<int, std::size_t> rows_by_id(const Column& ids) {
  std::map<int, std::size_t> rows;
  for (std::size_t row = 0; row < ids.size(); ++row) {
    const auto [earlier, is_new] = rows.emplace(ids[row].integer(), row);
    if (!is_new) ids[row].refuse(fmt::format("which line {} has already", ids[earlier->second].line()));
  }
  return rows;
}

void read_observations(const BlockReader& block, const Column& ids, std::vector<bloch::Frame>& frames) {
  constexpr double brightest = 1e30;
  const std::map<int, std::size_t> rows = rows_by_id(ids);
  const Column h = block.required_column("_refln_index_h");
  const Column k = block.required_column_beside(h, "_refln_index_k");
  const Column l = block.required_column_beside(h, "_refln_index_l");
  const Column intensities = block.required_column_beside(h, "_refln_intensity_meas");
  const Column sigmas = block.required_column_beside(h, "_refln_intensity_sigma");
  const Column owners = block.required_column_beside(h, "_refln_zone_axis_id");
  // The row at which each reflection of each frame first stands.
  std::map<std::pair<int, bloch::Miller>, std::size_t> first_rows;
  std::vector<std::size_t> repeats;
  for (std::size_t i = 0; i < h.size(); ++i) {
    const auto owner = rows.find(owners[i].integer());
    if (owner == rows.end()) owners[i].refuse("which is not the _diffrn_zone_axis_id of any frame");
    const bloch::Observation observation{.index = {h[i].integer(), k[i].integer(), l[i].integer()},
                                         .intensity = intensities[i].number_within(-brightest, brightest),
                                         .sigma = sigmas[i].number_within(0, brightest)};
    const std::size_t first = first_rows.try_emplace({owner->first, observation.index}, i).first->second;
    if (first == i) {
      frames[owner->second].observations.push_back(observation);
    } else if (intensities[first].number() == observation.intensity && sigmas[first].number() == observation.sigma) {
      repeats.push_back(i);
    } else {
      block.fail(h[i].line(), fmt::format("reflection {} of frame {} is listed twice, with other values on line {}",
                                          fmt::join(observation.index, " "), owner->first, h[first].line()));
    }
  }
  if (repeats.empty()) return;
  block.warn(
      h[repeats.front()].line(),
      fmt::format("a reflection that is listed twice on a frame counts once; rows left out: {}", repeats.size()));
}

cif::Block block_with_frames(const std::filesystem::path& path, const Warn& warn) {
  std::vector<cif::Block> blocks = cif::read_blocks(path, warn);
  std::erase_if(blocks, [](const cif::Block& block) { return !cif::has_tag(block, "_diffrn_zone_axis_id"); });
  if (blocks.empty()) {
    throw InputError(path.string() + ":1: no frames are listed (_diffrn_zone_axis_id); this must be the .cif_pets " +
                     "file that PETS2 writes for dynamical refinement");
  }
  if (blocks.size() == 1) return std::move(blocks.front());
  throw InputError(fmt::format("{}:{}: a second block of data needs a file of its own", path.string(), blocks[1].line));
}

}  // namespace

DataFile read_data(const std::filesystem::path& path, const Warn& warn) {
  const cif::Block content = block_with_frames(path, warn);
  const BlockReader block(path, content, warn);
  const Summary summary(path, block);
  DataFile file{.path = path, .cell = read_cell(block), .synthetic = summary.has_line("synthetic")};

  bloch::Measurement& data = file.measurement;
  data.name = path.filename().string();
  data.cell = file.cell.cell;
  // From about 2 MeV down to 10 keV.
  data.wavelength = block.required("_diffrn_radiation_wavelength").number_within(0.005, 0.125);
  data.ub = read_orientation(block);
  read_summary(summary, block, data);
  const Column ids = block.required_column("_diffrn_zone_axis_id");
  data.half_range = read_half_range(block.required_column_beside(ids, "_diffrn_zone_axis_precession_angle"));
  data.frames = read_frames(block, ids);
  read_observations(block, ids, data.frames);
  data.geometry = read_geometry(summary, block, data);
  return file;
}

}  // namespace wholestep::io
