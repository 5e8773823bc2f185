#pragma once

#include "frontends/workflows/backends/writer.h"

namespace wholestep::workflows::backends {

/// A case in the making. Each key that is read through it also goes into the `config` of DRBX's summary.
class Translation {
 public:
  explicit Translation(Config& deck) : deck(deck) {}

  [[nodiscard]] Key key(const Path& path) const;

  /// A number that no study can vary.
  double real(const Path& path, double usual, Sign sign = Sign::any);
  /// One that acts only through the expressions of `derive`.
  double live_real(const Path& path, double usual, Sign sign = Sign::any);
  /// With no usual value, it is required.
  std::int64_t integer(const Path& path, std::optional<std::int64_t> usual, std::int64_t least,
                       std::int64_t most = max_steps);
  bool boolean(const Path& path, bool usual);
  /// The first is the usual one.
  std::string one_of(const Path& path, const std::vector<std::string>& choices);
  std::vector<double> positive_reals(const Path& path);
  /// Three numbers of cells.
  Shape shape(const Path& path, const Shape& least, const std::vector<double>& usual = {});

  /// Takes a model, whose parameters keep their defaults and whose fields their default values until these two.
  void use(Model model);
  double parameter(const std::string& name, const Path& path);
  void start(const std::string& field, const std::string& expression);
  /// For those that the deck calls as the system does.
  void parameters(const std::string& table, const std::vector<std::string>& names);

  /// Adds a key that follows from those of the deck, and so follows them in a study.
  Key derive(const Path& path, const std::string& expression) const;
  /// The key must hold a number or an expression by now.
  void schedule(const Key& dt, const Path& steps_key, std::int64_t steps, std::int64_t every);

  /// Where DRBX's summary has this key.
  Json& entry(const Path& path);

  Config& deck;
  Setup setup;
  Json config = Json::object();
  Report report;
  /// What may be costly, for when the deck is finished and known to fit in memory.
  std::function<void(Setup&)> finish;
};

void read_drift_waves(Translation& translation);
void read_sol_flux_tube(Translation& translation);
void read_sol_recycling(Translation& translation);
void read_detachment_sd1d(Translation& translation);
void read_fci_differentiable(Translation& translation);
void read_stellarator_turbulence(Translation& translation);

}  // namespace wholestep::workflows::backends
