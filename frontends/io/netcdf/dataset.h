#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "frontends/io/lazy_array.h"

namespace wholestep::io::netcdf {

struct Variable {
  int id = 0;
  std::string name;
  /// The type that it is read as: narrow and unsigned integers are widened. None for text and compound types.
  std::optional<DType> dtype;
  std::vector<std::string> axes;
  Shape shape;
  /// Whether the first axis is an unlimited dimension.
  bool has_records = false;
  /// The library's number for the type that it is stored as.
  int type = 0;
};

struct NumberAttribute {
  /// Empty if there is no such attribute.
  std::vector<double> values;
  bool is_integer = false;
};

/// An open netCDF file. Failures to read throw InputError and failures to write Error; both name the file.
class Dataset {
 public:
  enum class Access { read, update };

  /// The library does not notice that a classic file is cut short; `classic.h` does.
  Dataset(std::filesystem::path path, Access access);
  ~Dataset();
  Dataset(const Dataset&) = delete;
  Dataset& operator=(const Dataset&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Those of the root group, with the shapes that they had when the file was opened.
  [[nodiscard]] const std::vector<Variable>& variables() const { return variables_; }
  [[nodiscard]] const Variable& variable(const std::string& name) const;

  /// The global attributes of type `char`, with any padding.
  [[nodiscard]] std::map<std::string, std::string> text_attributes() const;
  /// Empty if the variable has no such text.
  [[nodiscard]] std::string text_attribute(const Variable& variable, const char* name) const;
  /// One that holds anything but numbers is an InputError.
  [[nodiscard]] NumberAttribute number_attribute(const Variable& variable, const char* name) const;

  /// Of a variable of type `char`.
  [[nodiscard]] char first_letter(const Variable& variable) const;

  /// This and `open_record` give arrays that must not outlive the dataset.
  [[nodiscard]] LazyArray open(const Variable& variable) const;
  [[nodiscard]] Array read_box(const Variable& variable, const Shape& start, const Shape& extents) const;
  /// The first `count` entries along the first axis.
  [[nodiscard]] Array read_leading(const Variable& variable, std::int64_t count) const;
  /// One of the first `records` entries along the first axis, without that axis. A negative index counts from the end.
  [[nodiscard]] LazyArray open_record(const Variable& variable, std::int64_t index, std::int64_t records) const;

  /// `values` must have the shape of one record. They are converted to the type of the variable.
  void write_record(const Variable& variable, std::int64_t index, const LazyArray& values);
  /// In a classic file, the attribute must exist and be no shorter than `text`.
  void write_text_attribute(const std::string& name, const std::string& text);
  /// Hands everything written to the operating system, the count of records last.
  void sync();

 private:
  [[nodiscard]] std::vector<Variable> describe_variables() const;
  [[nodiscard]] Variable describe_variable(int id, const std::vector<int>& unlimited) const;
  [[nodiscard]] LazyArray open(const Variable& variable, std::optional<std::int64_t> record) const;
  void check_read(int status) const;
  void check_write(int status) const;

  std::filesystem::path path_;
  int id_ = 0;
  std::vector<Variable> variables_;
};

inline std::mutex library_mutex;

/// Calls a function of the netCDF library, which is not thread-safe even for different files.
template <class... Parameters>
int in_turn(int (*function)(Parameters...), std::type_identity_t<Parameters>... arguments) {
  const std::scoped_lock lock(library_mutex);
  return function(arguments...);
}

}  // namespace wholestep::io::netcdf
