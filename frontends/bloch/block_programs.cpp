#include "frontends/bloch/block_programs.h"

#include <wholestep/derivatives.h>
#include <wholestep/vmap.h>

namespace wholestep::bloch {
namespace {

PullbackProgram pullback_program(const Propagation& how, bool by_orientation, const CompileOptions& options) {
  return {[=](const Specimen& specimen, const BeamSet& beams, const Tensor& cotangent) {
            const auto intensities = [&](Specimen x) {
              if (!by_orientation) x.orientation = specimen.orientation;
              return summed_intensities(x, beams, how);
            };
            return vjp(intensities, specimen).second(cotangent);
          },
          options};
}

}  // namespace

BlockPrograms::BlockPrograms(const Propagation& exact, const Propagation& how, const CompileOptions& options)
    : intensities([=](const Specimen& x, const BeamSet& beams) { return summed_intensities(x, beams, exact); },
                  options),
      pullback(pullback_program(how, false, options)),
      pullback_with_orientation(pullback_program(how, true, options)),
      pushforward(
          [=](const Specimen& x, const BeamSet& beams, const Tensor& couplings, const Tensor& thicknesses) {
            const auto intensities = [&](const std::pair<Tensor, Tensor>& y) {
              return summed_intensities({y.first, y.second, x.orientation}, beams, how);
            };
            return vmap([&](const Tensor& coupling, const Tensor& thickness) {
              return jvp(intensities, std::pair{x.coupling, x.thickness},
                         {coupling, reshape(thickness, x.thickness.shape())})
                  .second;
            })(couplings, thicknesses);
          },
          options) {}

}  // namespace wholestep::bloch
