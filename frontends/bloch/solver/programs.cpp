#include "frontends/bloch/solver/programs.h"

#include <wholestep/derivatives.h>

namespace wholestep::bloch {
namespace {

BlockPrograms::Pullback pullback_program(const Propagation& how, bool by_turn, const CompileOptions& options) {
  return {[=](const Specimen& specimen, const BeamSet& beams, const Tensor& cotangent) {
            const auto intensities = [&](Specimen x) {
              if (!by_turn) x.turn = specimen.turn;
              return sum(exit_intensities(x, beams, how), -2);
            };
            return vjp(intensities, specimen).second(cotangent);
          },
          options};
}

}  // namespace

BlockPrograms::BlockPrograms(const Propagation& exact, const Propagation& how, const CompileOptions& options)
    : intensities([=](const Specimen& x, const BeamSet& beams) { return exit_intensities(x, beams, exact); }, options),
      pullback(pullback_program(how, false, options)),
      pullback_with_turn(pullback_program(how, true, options)),
      linearise([=](const Specimen& x, const BeamSet& beams,
                    const Tensor& chosen) { return tilt_derivatives(x, beams, chosen, how.absorbing); },
                options) {}

}  // namespace wholestep::bloch
