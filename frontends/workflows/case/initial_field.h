#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>

#include "frontends/io/config/config.h"
#include "frontends/workflows/models/model.h"

namespace wholestep::workflows {

struct StoredArray {
  std::filesystem::path file;
  std::string array;
  /// For a part of a complex field: whether it is the imaginary one.
  std::optional<bool> imaginary;
};

/// Values on the model's grid that have been read already, and are whole or scattered as the case's fields are.
struct ArrayInHand {
  Tensor values;
};

/// Independent values, uniform between -amplitude and amplitude.
struct Noise {
  double amplitude = 0;
  std::int64_t seed = 0;
  /// What they are added to.
  std::optional<Formula> about;
};

/// How a deck says that a field starts. Reading this touches no file and allocates nothing for the grid.
struct InitialField {
  std::string name;
  /// Where the deck says so, to start messages with.
  std::string context;
  std::variant<Formula, StoredArray, ArrayInHand, Noise> source;
  bool positive = false;
};

/// Reads [fields.<name>]. A field that the deck leaves out has its default value everywhere.
[[nodiscard]] InitialField read_initial_field(Config& deck, const Field& field, const Model& model);

/// Reads the keys `file` and `array` of a table.
[[nodiscard]] InitialField read_stored_field(const Key& table, const std::string& name);

/// Collective. The field on the model's grid, of which each rank makes only what it holds.
/// An array of another shape, or a value out of range, is an InputError.
[[nodiscard]] Tensor make_field(const InitialField& field, const Model& model, DType precision,
                                const Sharding& sharding = {});

}  // namespace wholestep::workflows
