#pragma once

// Passes that leave less to compute.

#include "ir/graph.h"

namespace wholestep::passes {

/// Removes what no result depends on, including unused state, inputs and results of loops and branches.
/// The parameters of the graph itself stay.
[[nodiscard]] ir::Graph remove_dead_code(const ir::Graph& graph);

/// Whether it is quick to see that this would remove nothing.
[[nodiscard]] bool is_all_live(const ir::Graph& graph);

/// `remove_dead_code` for a graph that is to return only some of its results.
[[nodiscard]] ir::Graph keep_results(const ir::Graph& graph, const ir::Mask& results);

/// The parameters on which some of the results depend.
[[nodiscard]] ir::Mask needed_parameters(const ir::Graph& graph, const ir::Mask& results);

/// Folds constants, drops ops that do nothing, merges chains of views and moves broadcasts past elementwise work.
/// Every rewrite is exact under IEEE arithmetic: x * 1 goes, while x * 0, x - x and x + 0 stay.
[[nodiscard]] ir::Graph simplify(const ir::Graph& graph);

/// Finds a real field that goes through whole complex transforms and back, as in real(ifft2(c * fft2(u))), and gives it
/// real transforms on half of the modes. Only rounding changes, whatever the coefficients. Run it before
/// differentiation.
[[nodiscard]] ir::Graph find_real_transforms(const ir::Graph& graph);

/// Folds zero padding before an inverse FFT, and truncation after a forward one, into the band of the transform, so
/// that modes known to be zero or unwanted are never stored or computed. Run it before split_complex.
[[nodiscard]] ir::Graph prune_transforms(const ir::Graph& graph);

/// Follows a band of zeros, such as a dealiasing mask puts in a spectrum, through arithmetic, transforms and the state
/// of scans. Each value is then computed and stored only where it may be other than zero, and is needed. A complex
/// product or quotient of such a zero is taken to be zero, even if the other operand is not finite.
[[nodiscard]] ir::Graph narrow_spectra(const ir::Graph& graph);

/// A scan that starts from whole spectra which are arguments, and that would keep a band of zeros in them, gains a
/// narrow version. It runs if the arguments turn out to have those zeros. Run it after differentiation, since the
/// derivative by such a zero is not zero.
[[nodiscard]] ir::Graph version_masked_scans(const ir::Graph& graph);

/// Moves work that is the same on every iteration, such as 1 / (kx * kx + ky * ky), out of loop bodies.
/// Run it before fusion, which would bury that work inside kernels. Results keep every bit.
[[nodiscard]] ir::Graph hoist_invariants(const ir::Graph& graph);

/// Merges the repeats that the builder cannot see: b * a with a * b, and one value passed to a region twice.
[[nodiscard]] ir::Graph merge_common_subexpressions(const ir::Graph& graph);

}  // namespace wholestep::passes
