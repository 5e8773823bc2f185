#pragma once

#include <filesystem>
#include <string>

#include "frontends/io/descriptor.h"

namespace wholestep::cli {

/// The sole right to write one case's files in a folder. It ends with the process, however that ends.
/// In an MPI job the lead holds it for all, and taking it is collective.
class FolderLock {
 public:
  /// Creates the folder if need be. Throws an InputError if it cannot be written, or if another run has the right.
  FolderLock(const std::filesystem::path& folder, const std::string& case_name);
  ~FolderLock() { remove_file(); }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  void remove_file() const;

 private:
  std::filesystem::path file_;
  io::Descriptor descriptor_;
};

}  // namespace wholestep::cli
