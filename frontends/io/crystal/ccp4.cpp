#include "frontends/io/crystal/ccp4.h"

#include <gemmi/ccp4.hpp>

namespace wholestep::io {

std::string ccp4_map(const bloch::Cell& cell, const Array& values) {
  const auto extent = [&](int axis) { return static_cast<int>(values.shape().at(axis)); };
  const auto& [lengths, angles] = cell;
  gemmi::Ccp4<float> map;
  map.grid.set_unit_cell(lengths[0], lengths[1], lengths[2], angles[0], angles[1], angles[2]);
  map.grid.spacegroup = &gemmi::get_spacegroup_p1();
  map.grid.set_size(extent(0), extent(1), extent(2));
  for (int i = 0; const double value : values.values<double>()) {
    map.grid.set_value(i / extent(2) / extent(1), i / extent(2) % extent(1), i % extent(2), static_cast<float>(value));
    ++i;
  }
  map.update_ccp4_header(2);
  const auto bytes_of = [](const auto& words) {
    return std::string(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(words[0]));
  };
  return bytes_of(map.ccp4_header) + bytes_of(map.grid.data);
}

}  // namespace wholestep::io
