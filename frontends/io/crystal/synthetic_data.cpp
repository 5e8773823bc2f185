#include "frontends/io/crystal/synthetic_data.h"

#include <fmt/format.h>

#include "frontends/bloch/goniometer.h"
#include "frontends/io/crystal/cell.h"
#include "frontends/io/crystal/cif_writer.h"

namespace wholestep::io {
namespace {

std::string fixed(double value, int decimals) { return cif::measured_text(value, 0, decimals); }

std::string summary_of(const bloch::Measurement& data) {
  const bool precession = data.geometry == bloch::Geometry::precession;
  std::string text =
      fmt::format("\nSYNTHETIC\ndata collection geometry: {}", precession ? "precession" : "continuous rotation");
  if (data.dstar_max) text += "\ndstarmax: " + fixed(*data.dstar_max, 3);
  if (data.mosaicity) text += "\nmosaicity: " + fixed(*data.mosaicity, 3);
  return text + "\nrotation axis position: " + fixed(data.axis_azimuth, 5);
}

void add_frames(cif::Block& block, const bloch::Measurement& data) {
  std::vector<std::vector<std::string>> rows;
  for (const bloch::Frame& frame : data.frames) {
    const auto [u, v, w] = bloch::zone_axis(data, frame);
    std::vector<std::string> row{std::to_string(rows.size() + 1)};
    for (const double value : {u, v, w, data.half_range, frame.alpha, frame.beta, frame.omega, 1.0}) {
      row.push_back(fixed(value, 5));
    }
    rows.push_back(std::move(row));
  }
  cif::add_loop(block, "_diffrn_zone_axis_",
                {"id", "u", "v", "w", "precession_angle", "alpha", "beta", "omega", "scale"}, rows);
}

void add_reflections(cif::Block& block, const bloch::Measurement& data) {
  std::vector<std::vector<std::string>> rows;
  for (std::size_t i = 0; i < data.frames.size(); ++i) {
    for (const auto& [index, intensity, sigma] : data.frames[i].observations) {
      rows.push_back({std::to_string(index[0]), std::to_string(index[1]), std::to_string(index[2]), fixed(intensity, 2),
                      fixed(sigma, 2), std::to_string(i + 1)});
    }
  }
  cif::add_loop(block, "_refln_",
                {"index_h", "index_k", "index_l", "intensity_meas", "intensity_sigma", "zone_axis_id"}, rows);
}

}  // namespace

std::string synthetic_data(const bloch::Measurement& data, const std::string& remark) {
  cif::Block block{.name = "synthetic"};
  cif::add_pair(block, "_audit_creation_method", cif::program_name());
  cif::add_pair(block, "_diffrn_special_details", remark);
  add_cell(block, {data.cell, {bloch::SymmetryOperator()}});
  cif::add_pair(block, "_diffrn_radiation_wavelength", fmt::format("{:.7g}", data.wavelength));
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      cif::add_pair(block, fmt::format("_diffrn_orient_matrix_UB_{}{}", i + 1, j + 1), fixed(data.ub[i][j], 9));
    }
  }
  cif::add_pair(block, "_diffrn_measurement_details", summary_of(data));
  add_frames(block, data);
  add_reflections(block, data);
  return "# SYNTHETIC DATA, NOT A MEASUREMENT\n" + cif::to_text(block);
}

}  // namespace wholestep::io
