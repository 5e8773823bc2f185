#pragma once

#include "frontends/workflows/output/folder.h"

namespace wholestep::workflows {

class Simulation;

/// Writes a run's restart files and its records. These are wholestep's own; one for another program derives from it.
class Writer {
 public:
  virtual ~Writer() = default;

  /// The restart holds each part of the state under its name.
  virtual void write_restart(const std::filesystem::path& file, const Restart& restart, const Setup& setup) const;
  /// Collective. The state in such a file.
  [[nodiscard]] virtual Tensors state_in(const Restart& restart, const std::string& file, const Setup& setup,
                                         Simulation& simulation) const;
  /// On the lead, when a run has ended in any way. `summary` gives the record of it up to that moment.
  virtual void write_records(const Setup& setup, const Provenance& provenance, const std::function<Json()>& summary,
                             Reporter& reporter) const;

 protected:
  [[nodiscard]] static Tensor read_part(const std::map<std::string, io::LazyArray>& parts, const std::string& name,
                                        const std::string& file, const Setup& setup);
};

}  // namespace wholestep::workflows
