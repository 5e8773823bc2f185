#include "frontends/bloch/refinement/trajectory.h"

#include <algorithm>

#include "frontends/bloch/arrays.h"

namespace wholestep::bloch {
namespace {

void require_of_state(bool holds) {
  if (!holds) throw InputError("the saved state is not that of this refinement");
}

std::vector<double> saved(const RefinementState& state, const std::string& name) {
  const auto found = state.find(name);
  require_of_state(found != state.end() && found->second.dtype() == DType::float64);
  std::vector<double> values = as_vector(found->second);
  require_of_state(std::isfinite(norm(values)));
  return values;
}

std::vector<double> numbers_of(const std::vector<Alignment>& alignments) {
  std::vector<double> numbers;
  for (const Alignment& alignment : alignments) {
    for (const Vector3& row : alignment.orientation) numbers.insert(numbers.end(), row.begin(), row.end());
    numbers.insert(numbers.end(), alignment.thicknesses.begin(), alignment.thicknesses.end());
  }
  return numbers;
}

std::vector<Alignment> with_numbers(std::vector<Alignment> alignments, const std::vector<double>& numbers) {
  require_of_state(numbers.size() == numbers_of(alignments).size());
  auto next = numbers.begin();
  const auto take = [&] { return *next++; };
  for (Alignment& alignment : alignments) {
    for (Vector3& row : alignment.orientation) std::ranges::generate(row, take);
    std::ranges::generate(alignment.thicknesses, take);
  }
  return alignments;
}

}  // namespace

void Trajectory::record(const Loss& loss, bool keep_anyway) {
  losses.push_back(loss.fitted);
  if (loss.held_out) held_out_losses.push_back(*loss.held_out);
  const std::vector<double>& judged = held_out_losses.size() == losses.size() ? held_out_losses : losses;
  if (keep_anyway || iterate.steps == 0 || judged.back() < judged[best_step]) {
    best_step = iterate.steps;
    best_x = iterate.x;
  }
}

RefinementState to_state(const Trajectory& trajectory) {
  RefinementState state{{"x", as_array(trajectory.iterate.x)},
                        {"memory", as_array(trajectory.iterate.memory)},
                        {"losses", as_array(trajectory.losses)},
                        {"held_out_losses", as_array(trajectory.held_out_losses)},
                        {"best_step", Array::scalar<double>(trajectory.best_step)},
                        {"best_x", as_array(trajectory.best_x)}};
  if (trajectory.misfit_when_aligned) {
    state["alignments"] = as_array(numbers_of(trajectory.alignments));
    state["misfit_when_aligned"] = Array::scalar<double>(*trajectory.misfit_when_aligned);
  }
  if (trajectory.left_out) {
    std::vector<double> numbers;
    for (const auto& [rotation, h] : *trajectory.left_out)
      std::ranges::copy(std::array{rotation, h[0], h[1], h[2]}, std::back_inserter(numbers));
    state["left_out"] = as_array(numbers);
  }
  return state;
}

Trajectory from_state(const RefinementState& state, const Trajectory& start) {
  Trajectory trajectory{.iterate = {.x = saved(state, "x"), .memory = saved(state, "memory")},
                        .alignments = start.alignments,
                        .losses = saved(state, "losses"),
                        .held_out_losses = saved(state, "held_out_losses"),
                        .best_x = saved(state, "best_x")};
  const std::vector<double> best_step = saved(state, "best_step");
  require_of_state(best_step.size() == 1 && best_step[0] >= 0 && best_step[0] < trajectory.losses.size());
  trajectory.iterate.steps = static_cast<int>(trajectory.losses.size());
  trajectory.best_step = static_cast<int>(best_step[0]);
  if (state.contains("alignments")) {
    trajectory.alignments = with_numbers(start.alignments, saved(state, "alignments"));
    const std::vector<double> misfit = saved(state, "misfit_when_aligned");
    require_of_state(misfit.size() == 1);
    trajectory.misfit_when_aligned = misfit[0];
  }
  if (state.contains("left_out")) {
    const std::vector<double> numbers = saved(state, "left_out");
    require_of_state(numbers.size() % 4 == 0 && norm(numbers) < 1e9);
    const std::vector<int> whole(numbers.begin(), numbers.end());
    trajectory.left_out.emplace();
    for (std::size_t i = 0; i < whole.size(); i += 4)
      trajectory.left_out->push_back({whole[i], {whole[i + 1], whole[i + 2], whole[i + 3]}});
  }
  return trajectory;
}

void require_same_form(const Trajectory& resumed, const Iterate& start) {
  require_of_state(resumed.iterate.x.size() == start.x.size() && resumed.best_x.size() == start.x.size() &&
                   resumed.iterate.memory.size() == start.memory.size());
}

}  // namespace wholestep::bloch
