#pragma once

#include "frontends/io/history.h"

namespace wholestep::io {

/// Values in row-major order along some of a table's coordinates. With none, it is one number.
struct TableVariable {
  std::string name;
  std::string long_name;
  std::vector<std::string> axes;
  std::vector<double> values;
};

/// Labelled arrays that are all known at once, unlike those of a history.
struct Table {
  std::vector<Coordinate> coordinates;
  std::vector<TableVariable> variables;
  Attributes attributes;

  [[nodiscard]] Shape shape_of(const TableVariable& variable) const;
};

/// As a netCDF file of a history's kind, atomically. A name that is repeated or not allowed is an InputError.
void write_table(const std::filesystem::path& path, const Table& table);

}  // namespace wholestep::io
