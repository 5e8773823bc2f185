#include "frontends/workflows/backends/torus.h"

#include <fmt/format.h>

namespace wholestep::workflows::backends {
namespace {

constexpr std::int64_t most_periods = 10'000;

/// Gathers the [geometry] of a deck in wholestep's format.
class TorusReader {
 public:
  TorusReader(Translation& translation, const std::string& table, const std::vector<double>& usual_shape = {})
      : translation_(translation), torus_{table}, cells_(translation.shape({table, "shape"}, {4, 4, 3}, usual_shape)) {
    parameter("R0", {table, "r0"}, 3);
    parameter("c", {table, "c_phi"}, 3);
  }

  void set(const std::string& name, const Value& value) { text_ += fmt::format("{} = {}\n", name, to_toml(value)); }

  void parameter(const std::string& name, const Path& key, double usual) {
    set(name, translation_.live_real(key, usual));
    torus_.keys[name] = key;
  }

  void radii(const Path& table, double usual_inner) {
    const double inner = translation_.real(child_of(table, "x_min"), usual_inner, Sign::positive);
    const double outer = translation_.real(child_of(table, "x_max"), 1);
    if (inner >= outer)
      translation_.key(child_of(table, "x_min")).refuse(fmt::format("must be below x_max = {}, not {}", outer, inner));
    set("x_min", inner);
    set("x_max", outer);
  }

  void ellipse() {
    parameter("delta", {torus_.table, "elongation"}, 0.35);
    set("nfp", translation_.integer({torus_.table, "n_field_periods"}, 1, 0, most_periods));
    // These models take centred differences along the field, so they use no maps.
    translation_.integer({torus_.table, "map_substeps"}, 8, 1);
  }

  Torus finish(const std::string& kind) {
    Config text = Config::from_toml(
        fmt::format("model.scheme = 'drbx'\nmesh = {{ nx = {}, ny = {}, nz = {} }}\n[geometry]\nkind = '{}'\n{}",
                    cells_[0], cells_[1], cells_[2], kind, text_));
    torus_.model = read_field_lines(text, torus_.lines);
    torus_.lines.targets = {};
    return torus_;
  }

 private:
  Translation& translation_;
  Torus torus_;
  Shape cells_;
  std::string text_;
};

/// Returns them as Python writes a tuple.
std::string read_resonances(const Key& key, TorusReader& reader) {
  const Rows rows = key.defaults_to(Rows{{3, 2, 0.005}, {4, 3, 0.005}, {5, 4, 0.005}}).rows({"m", "n", "epsilon"});
  const auto is_mode = [](double m) { return m == std::round(m) && std::abs(m) <= most_periods; };
  std::vector<std::string> texts;
  for (const std::vector<double>& row : rows) {
    if (!is_mode(row[0]) || !is_mode(row[1])) key.refuse("needs whole mode numbers m and n, not " + to_toml(row));
    texts.push_back(fmt::format("({}, {}, {})", row[0], row[1], to_toml(row[2])));
  }
  reader.set("res", rows);
  return fmt::format("({}{})", fmt::join(texts, ", "), texts.size() == 1 ? "," : "");
}

}  // namespace

void Torus::use(System system, Translation& translation) const {
  system.equations = [context = translation.deck[table].context(), fold = system.equations](const RunConstants& run) {
    try {
      return fold(run);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", context, error.what()));
    }
  };
  Model whole = model;
  whole.system = std::move(system);
  translation.use(whole);
  for (const auto& [name, key] : keys) translation.parameter(name, key);
}

Torus read_shifted_torus(Translation& translation, const std::string& table, double usual_shear,
                         const std::vector<double>& usual_shape) {
  TorusReader reader(translation, table, usual_shape);
  reader.radii({table}, 0.15);
  reader.parameter("alpha", {table, "alpha_value"}, 0.25);
  reader.parameter("iota", {table, "iota"}, 1.1);
  reader.parameter("sigma", {table, "sigma"}, usual_shear);
  return reader.finish("shifted-torus");
}

Torus read_rotating_ellipse(Translation& translation) {
  const std::string table = "rotating_ellipse";
  TorusReader reader(translation, table);
  reader.radii({table}, 0.2);
  reader.ellipse();
  reader.parameter("iota", {table, "iota"}, 0.9);
  Torus torus = reader.finish("rotating-ellipse");
  const Key limiter = translation.key({table, "limiter_radius"});
  if (limiter.given()) torus.lines.targets.limiter = limiter.real();
  translation.entry(limiter.path()) = limiter.given() ? Json(limiter.real()) : Json();
  return torus;
}

Torus read_island_divertor(Translation& translation) {
  const std::string table = "island_divertor";
  const Path field{table, "field"};
  TorusReader reader(translation, table);
  reader.radii(field, 0.2);
  reader.ellipse();
  reader.parameter("iota_in", child_of(field, "iota_axis"), 0.55);
  reader.parameter("iota_out", child_of(field, "iota_edge"), 0.82);
  const std::string resonances = read_resonances(translation.key(child_of(field, "resonances")), reader);
  translation.entry(field)["resonances"] = resonances;
  Torus torus = reader.finish("island");
  torus.lines.targets.wall = translation.boolean({table, "open_field_line_masks"}, false);
  torus.lines.targets.max_turns =
      static_cast<int>(translation.integer({table, "mask_max_transits"}, 30, 1, most_periods));
  return torus;
}

std::string radial_envelope(const plasma::fci::Grid& grid) {
  return fmt::format("sin(pi*(x - {})/{})", grid.origin[0], grid.length(0) - grid.spacing[0]);
}

}  // namespace wholestep::workflows::backends
