// Format 1 held the fields of all algorithms at the root, and shared some between two of them.
#include "storage/format_1.hpp"

namespace psgd {
namespace {

struct Field {
  const char* stored;
  const char* name;
};

constexpr auto same(const char* name) { return Field{name, name}; }

void move_fields(const Hdf5File& file, std::initializer_list<Field> arrays,
                 std::initializer_list<Field> numbers, StateGroup& group) {
  for (const Field& field : arrays) {
    if (Vector values = file.read(field.stored).values; !values.empty())
      group[field.name] = std::move(values);
  }
  for (const Field& field : numbers)
    group[field.name] = Array::of({file.required_number(field.stored)}).values;
}

}  // namespace

void migrate_format_1(const Hdf5File& file, Checkpoint& checkpoint) {
  Values job = parse_stored_job(checkpoint.job);
  const auto method = job.find("method.name");
  if (method == job.end() || method->second.single<std::string>() == nullptr)
    throw Hdf5Error("its job names no method");
  checkpoint.algorithm = *method->second.single<std::string>();
  checkpoint.workers = file.shape("drawn").at(0);

  StateGroup& group = checkpoint.algorithm_state;
  move_fields(file, {same("average"), same("stamps")}, {same("average_from")}, group);
  if (checkpoint.algorithm == "plw" || checkpoint.algorithm == "landweber") {
    return move_fields(file, {same("direction"), {"anchor", "lowest_x"}},
                       {{"review_residual", "lowest_residual"},
                        {"review_step", "lowest_step"},
                        {"cooling", "ambition"}},
                       group);
  }
  move_fields(file, {same("drawn")}, {}, group);
  // With this average psgd was an algorithm for least squares, which has a successor now.
  if (job.contains("method.average") && job.at("method.average").single<std::string>() != nullptr)
    checkpoint.algorithm = "psgd with settling";
  job["method.safeguard"] = {.items = {false}};  // the run began without it
  checkpoint.job = to_toml(job);
}

}  // namespace psgd
