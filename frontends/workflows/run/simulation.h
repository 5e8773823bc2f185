#pragma once

#include <wholestep/compile.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/workflows/run/probe.h"

namespace wholestep::workflows {

/// A state as the outside world sees it.
struct Observation {
  /// With those that are derived.
  Tensors fields;
  Tensors diagnostics;
  /// Empty unless the model can tell.
  Tensors stable_step;
  Tensors profiles;
  Tensors left_out;
};

/// A case's equations as a few compiled programs. Parameters, dt and step counts are their arguments, so the compiled
/// code serves every case of the same structure.
class Simulation {
 public:
  /// The programs are sharded as the case is, and all that compiles or runs one is then collective.
  Simulation(const Setup& setup, const CompileOptions& options);

  /// In place of the case's.
  void use(const Tensors& parameters, const Tensor& dt) { std::tie(parameters_, dt_) = std::pair{parameters, dt}; }
  [[nodiscard]] Tensors to_state(const Tensors& fields);
  /// As Evolution::restart.
  [[nodiscard]] Tensors restart(const Tensors& state, double time) const;
  /// Compiles the rest for states like this one, so that stepping can be timed apart.
  void prepare(const Tensors& state);
  /// Compiles all for fields like these, and runs nothing.
  void prepare_all(const Tensors& fields);
  /// Each step is this fraction of the case's.
  [[nodiscard]] Tensors advance(const Tensors& state, std::int64_t steps, double fraction = 1) const;
  /// It is compiled afresh each time.
  [[nodiscard]] Steady<Tensors> steady(const Tensors& state);
  [[nodiscard]] Observation observe(const Tensors& state) const;
  /// What the probe takes. Every rank gets all of it.
  [[nodiscard]] std::vector<double> sample(const Tensors& state) const;
  [[nodiscard]] const Probe& probe() const { return probe_; }

  /// Whether the host may do other work while steps are taken. Ranks and profiles need one thing done at a time.
  [[nodiscard]] bool leaves_host_free() const;
  /// Of the time-stepping program, or of the search for a steady state. Nothing is compiled.
  [[nodiscard]] Cost estimate(const Tensors& fields) const;
  /// The time-stepping program at a stage of compilation, for a run from fields like these. Nothing runs.
  [[nodiscard]] std::string dump(std::string_view stage, const Tensors& fields) const;
  /// Of the programs that were used.
  [[nodiscard]] std::vector<ProgramReport> reports() const;
  [[nodiscard]] int threads() const { return (takes_steps_ ? advance_.report() : observe_.report()).threads; }
  /// Including the time to load what was cached.
  [[nodiscard]] double compile_seconds() const { return compile_seconds_; }

 private:
  template <class Signature>
  using Compiled = Program<std::function<Signature>>;

  Evolution evolution_;
  CompileOptions options_;
  Tensors parameters_;
  Tensor dt_;
  Compiled<Tensors(const Tensors&, const Tensors&)> to_state_;
  Compiled<Tensors(const Tensors&, const Tensors&, const Tensor&, const Tensor&)> advance_;
  Compiled<Observation(const Tensors&, const Tensors&)> observe_;
  Probe probe_;
  bool samples_;
  Compiled<Tensor(const Tensors&, const Tensors&)> sample_;
  bool takes_steps_;
  double compile_seconds_ = 0;
};

/// Of each rank.
[[nodiscard]] Workload workload_of(const Setup& setup, Use use = Use::run);

/// What can be told of a start without stepping, as a function of the initial fields and the parameters.
[[nodiscard]] std::function<Observation(const Tensors&, const Tensors&)> first_observation(const Setup& setup);
inline constexpr const char* first_observation_purpose = "Check of the initial fields";

/// Collective. Warns of each function or stored array that the model's state cannot represent, given the fields as they
/// were supplied and as the state holds them.
void warn_of_lost_detail(const Setup& setup, const Tensors& supplied, const Tensors& kept, Reporter& reporter);

/// Warns if time.dt is far beyond what is stable.
void warn_of_long_step(const Setup& setup, const Tensors& stable_step, Reporter& reporter);

}  // namespace wholestep::workflows
