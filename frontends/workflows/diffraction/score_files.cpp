#include "frontends/workflows/diffraction/score_files.h"

#include <fmt/format.h>
#include <wholestep/machine.h>

#include "frontends/io/file.h"
#include "frontends/workflows/diffraction/saved_work.h"

namespace wholestep::workflows::diffraction {
namespace {

constexpr int scores_format_version = 1;

Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

Json pooled_json(const bloch::PooledScore& pooled) {
  return {{"r_obs", or_null(pooled.r_obs)},   {"r_all", or_null(pooled.r_all)},
          {"wr_all", or_null(pooled.wr_all)}, {"goodness_of_fit", or_null(pooled.goodness_of_fit)},
          {"observed", pooled.observed},      {"reflections", pooled.reflections},
          {"parameters", pooled.parameters}};
}

Json totals_json(const bloch::Scores& scores) {
  Json json{{"pooled", pooled_json(scores.pooled)},
            {"mean", {{"wr2", or_null(scores.mean_wr2)}, {"robs", or_null(scores.mean_robs)}}}};
  if (scores.pooled_held_out) json["pooled_held_out"] = pooled_json(*scores.pooled_held_out);
  return json;
}

Json rotations_json(const bloch::Scores& scores) {
  Json list = Json::array();
  for (const bloch::RotationScore& score : scores.rotations) {
    list.push_back({{"index", score.index},
                    {"wr2", or_null(score.wr2)},
                    {"robs", or_null(score.robs)},
                    {"scored", score.scored},
                    {"thickness", score.thickness},
                    {"wr", or_null(score.wr)},
                    {"scale", or_null(score.scale)},
                    {"observed", score.observed},
                    {"held_out", score.held_out}});
  }
  return list;
}

Json thicknesses_json(const Job& job, const bloch::Refinement& refinement) {
  Json list = Json::array();
  for (const auto& [value, uncertainty] : refinement.thicknesses) {
    const std::string& name = job.experiment().measurements().at(list.size()).name;
    list.push_back({{"data", name}, {"value", value}, {"uncertainty", or_null(uncertainty)}});
  }
  return list;
}

Json twins_json(const Job& job, const bloch::Refinement& refinement) {
  const std::vector<bloch::Twin>& twins = job.settings().sample.twins;
  Json list = Json::array();
  for (const auto& [value, uncertainty] : refinement.twin_fractions) {
    list.push_back({{"data", job.experiment().measurements().at(list.size() / twins.size()).name},
                    {"law", twins[list.size() % twins.size()].name},
                    {"value", value},
                    {"uncertainty", or_null(uncertainty)}});
  }
  return list;
}

Json outliers_json(std::span<const bloch::Outlier> outliers) {
  Json list = Json::array();
  for (const bloch::Outlier& each : outliers)
    list.push_back({{"rotation", each.rotation}, {"index", each.is_whole_rotation() ? Json() : Json(each.index)}});
  return list;
}

Json map_json(const bloch::Refinement& refinement) {
  const bloch::DifferenceMap& map = refinement.difference_map;
  Json peaks = Json::array();
  for (const auto& [position, height, site, distance] : map.peaks) {
    peaks.push_back({{"position", position},
                     {"height", height / map.rms},
                     {"nearest", refinement.structure.sites[site].label},
                     {"distance", distance}});
  }
  return {{"least", map.least}, {"greatest", map.greatest}, {"rms", map.rms}, {"peaks", peaks}};
}

Json refinement_json(const Job& job, const bloch::Refinement& refinement) {
  const bloch::EpochSeconds& epoch = refinement.seconds_per_epoch;
  return {{"start", totals_json(refinement.start)},
          {"steps", refinement.losses.size() - 1},
          {"best_step", refinement.best_step},
          {"stopped_because", to_string(refinement.ending)},
          {"warnings", refinement.warnings},
          {"largest_shift", or_null(refinement.largest_shift)},
          {"thicknesses", thicknesses_json(job, refinement)},
          {"twin_fractions", twins_json(job, refinement)},
          {"outliers", outliers_json(refinement.outliers)},
          {"left_out", outliers_json(refinement.left_out)},
          {"difference_potential", map_json(refinement)},
          {"seconds_per_epoch", epoch.total()},
          {"epoch_seconds",
           {{"structure_factors", epoch.structure_factors},
            {"solves", epoch.solves},
            {"gradient", epoch.gradient},
            {"update", epoch.update}}},
          {"loss", refinement.losses},
          {"held_out_loss", refinement.held_out_losses}};
}

Json scores_json(const Job& job, std::string_view command, const bloch::Scores& scores, const Json& more) {
  Json json{{"format_version", scores_format_version},
            {"wholestep_version", version()},
            {"command", command},
            {"name", job.settings().name},
            {"structure_block", job.inputs().model.block.name},
            {"synthetic", job.inputs().has_synthetic_data()},
            {"device", name_of(job.placement().compile.device)},
            {"precision", to_string(job.precision())},
            {"seconds", job.reporter().seconds()}};
  json.update(totals_json(scores));
  json.update(more);
  json.update({{"rotations", rotations_json(scores)}, {"settings", job.inputs().description.values}});
  json.update(fingerprint_entry(basis_of(job)));
  return json;
}

}  // namespace

bool has_scores_of(std::string_view command, const std::filesystem::path& folder) {
  return read_record(folder / scores_file)["command"] == command;
}

void write_scores(const std::filesystem::path& file, const Job& job, const bloch::Scores& scores) {
  write_json(file, scores_json(job, "infer", scores, Json::object()));
}

void write_scores(const std::filesystem::path& file, const Job& job, const bloch::Refinement& refinement) {
  write_json(file, scores_json(job, "refine", refinement.scores, refinement_json(job, refinement)));
}

void write_intensities(const std::filesystem::path& file, const bloch::Scores& scores) {
  std::string table = "rotation,h,k,l,observed,sigma,calculated\n";
  for (const auto& [rotation, index, observed, sigma, calculated] : scores.reflections) {
    table += fmt::format("{},{},{},{},{:.8g}\n", rotation, fmt::join(index, ","), observed, sigma, calculated);
  }
  io::write_file(file, table);
}

}  // namespace wholestep::workflows::diffraction
