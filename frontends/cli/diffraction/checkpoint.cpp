#include "frontends/cli/diffraction/checkpoint.h"

#include <fmt/format.h>

#include "frontends/cli/diffraction/alignments.h"
#include "frontends/cli/run/provenance.h"

namespace wholestep::cli::diffraction {
namespace {

constexpr std::string_view state_prefix = "state:";
constexpr const char* steps_entry = "steps";
/// The share of the time that saving may take.
constexpr double saving_share = 0.02;

}  // namespace

Checkpoint::Checkpoint(const Job& job, std::filesystem::path file) : file_(std::move(file)), work_{basis_of(job)} {
  work_.basis.erase("refinement.steps");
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
  return work_.arrays.empty() ? 0 : work_.arrays.at(steps_entry).item<std::int32_t>();
}

void Checkpoint::record(int steps, const std::vector<bloch::Alignment>& alignments,
                        const bloch::RefinementState& state) {
  const std::scoped_lock lock(mutex_);
  work_.arrays = to_arrays({alignments});
  work_.arrays[steps_entry] = Array::scalar<std::int32_t>(steps);
  for (const auto& [name, array] : state) work_.arrays[std::string(state_prefix) + name] = array;
  unsaved_ = true;
  if (seconds_to_save_ <= saving_share * since_saved_.seconds()) save();
}

void Checkpoint::flush() {
  const std::scoped_lock lock(mutex_);
  if (unsaved_ || !std::filesystem::exists(file_)) save();
}

void Checkpoint::save() {
  const Stopwatch stopwatch;
  save_work(file_, work_);
  seconds_to_save_ = stopwatch.seconds();
  since_saved_ = {};
  unsaved_ = false;
}

}  // namespace wholestep::cli::diffraction
