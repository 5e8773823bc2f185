#include "frontends/cli/diffraction/alignments.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace wholestep::cli::diffraction {
namespace {

using Rows = std::vector<std::vector<double>>;

Array padded(const Rows& rows) {
  std::size_t width = 0;
  for (const std::vector<double>& row : rows) width = std::max(width, row.size());
  std::vector<double> elements(rows.size() * width, std::numeric_limits<double>::quiet_NaN());
  for (std::size_t i = 0; i < rows.size(); ++i) std::ranges::copy(rows[i], elements.begin() + i * width);
  return {{std::ssize(rows), static_cast<std::int64_t>(width)}, elements};
}

Rows unpadded(const Array& array) {
  const std::size_t width = array.shape().at(1);
  Rows rows;
  for (std::int64_t i = 0; i < array.shape()[0]; ++i) {
    const std::span<const double> stored = array.values<double>().subspan(i * width, width);
    std::vector<double>& row = rows.emplace_back(stored.begin(), stored.end());
    while (!row.empty() && std::isnan(row.back())) row.pop_back();
  }
  return rows;
}

}  // namespace

bloch::NamedArrays to_arrays(const bloch::Preprocessing& preprocessing) {
  std::vector<std::int64_t> rotations;
  std::vector<double> orientations;
  Rows thicknesses;
  for (const bloch::Alignment& alignment : preprocessing.alignments) {
    rotations.push_back(alignment.rotation);
    for (const bloch::Vector3& row : alignment.orientation)
      orientations.insert(orientations.end(), row.begin(), row.end());
    thicknesses.push_back(alignment.thicknesses);
  }
  return {{"rotations", Array({std::ssize(rotations)}, rotations)},
          {"orientations", Array({std::ssize(rotations), 3, 3}, orientations)},
          {"thicknesses", padded(thicknesses)},
          {"thickness_grid", Array({std::ssize(preprocessing.thickness_grid)}, preprocessing.thickness_grid)},
          {"thickness_residuals", padded(preprocessing.thickness_residuals)}};
}

bloch::Preprocessing to_preprocessing(const bloch::NamedArrays& arrays) {
  const std::span<const double> grid = arrays.at("thickness_grid").values<double>();
  bloch::Preprocessing result{.thickness_grid = {grid.begin(), grid.end()},
                              .thickness_residuals = unpadded(arrays.at("thickness_residuals"))};
  const Rows thicknesses = unpadded(arrays.at("thicknesses"));
  auto element = arrays.at("orientations").values<double>().begin();
  for (const std::int64_t rotation : arrays.at("rotations").values<std::int64_t>()) {
    bloch::Alignment alignment{.rotation = static_cast<int>(rotation),
                               .thicknesses = thicknesses.at(result.alignments.size())};
    for (bloch::Vector3& row : alignment.orientation) std::ranges::generate(row, [&] { return *element++; });
    result.alignments.push_back(std::move(alignment));
  }
  return result;
}

}  // namespace wholestep::cli::diffraction
