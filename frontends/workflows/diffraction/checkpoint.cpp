#include "frontends/workflows/diffraction/checkpoint.h"

#include <fmt/format.h>

#include "frontends/workflows/common/storage.h"
#include "frontends/workflows/diffraction/saved_work.h"

namespace wholestep::workflows::diffraction {
namespace {

constexpr std::string_view state_prefix = "state:";
constexpr const char* steps_entry = "steps";

int steps_in(const SavedWork& work) {
  return work.arrays.empty() ? 0 : work.arrays.at(steps_entry).item<std::int32_t>();
}

}  // namespace

Checkpoint::Checkpoint(const Job& job, std::filesystem::path file) : file_(std::move(file)), work_{basis_of(job)} {
  work_.basis.erase("refinement.steps");
}

Assessment Checkpoint::examine(int limit, const Json& scores) const {
  if (!std::filesystem::exists(file_)) return {Standing::superseded};
  const SavedWork saved = load_work(file_);
  const Difference found = difference(saved.basis, work_.basis);
  if (found != Difference::none)
    return found == Difference::crystal ? another_crystal : Assessment{Standing::superseded};
  if (scores.value("steps", Json()) != steps_in(saved)) {
    return {steps_in(saved) <= limit ? Standing::unfinished : Standing::superseded};
  }
  const bool same_limit = scores.value("/settings/refinement.steps"_json_pointer, Json()) == std::to_string(limit);
  return {same_limit ? Standing::finished : Standing::superseded};
}

void Checkpoint::load() {
  const std::scoped_lock lock(mutex_);
  if (!std::filesystem::exists(file_)) {
    throw InputError(fmt::format("there is no {} to resume from; start without --resume", file_.string()));
  }
  SavedWork saved = load_work(file_);
  if (const std::vector<std::string> changes = differences(saved.basis, work_.basis); !changes.empty()) {
    throw InputError(fmt::format("{} belongs to another refinement: {}", file_.string(), fmt::join(changes, "; ")));
  }
  work_ = std::move(saved);
}

std::vector<bloch::Alignment> Checkpoint::alignments() const {
  const std::scoped_lock lock(mutex_);
  return work_.arrays.empty() ? std::vector<bloch::Alignment>() : to_preprocessing(work_.arrays).alignments;
}

std::optional<bloch::RefinementState> Checkpoint::state() const {
  const std::scoped_lock lock(mutex_);
  bloch::RefinementState state;
  for (const auto& [name, array] : work_.arrays) {
    if (name.starts_with(state_prefix)) state[name.substr(state_prefix.size())] = array;
  }
  return state.empty() ? std::nullopt : std::optional(std::move(state));
}

int Checkpoint::steps() const {
  const std::scoped_lock lock(mutex_);
  return steps_in(work_);
}

void Checkpoint::record(int steps, const std::vector<bloch::Alignment>& alignments,
                        const bloch::RefinementState& state) {
  const std::scoped_lock lock(mutex_);
  work_.arrays = to_arrays({alignments});
  work_.arrays[steps_entry] = Array::scalar<std::int32_t>(steps);
  for (const auto& [name, array] : state) work_.arrays[std::string(state_prefix) + name] = array;
  unsaved_ = true;
  if (!keeps_file_ && from_lead(pace_.is_due())) on_lead([&] { save(); });
}

void Checkpoint::flush() {
  const std::scoped_lock lock(mutex_);
  if (unsaved_ || !std::filesystem::exists(file_)) save();
}

void Checkpoint::save() {
  pace_.time([&] { save_work(file_, work_); });
  unsaved_ = false;
}

}  // namespace wholestep::workflows::diffraction
