#pragma once

#include <map>
#include <string>
#include <type_traits>
#include <vector>

#include "numerics/vector.hpp"

namespace psgd {

/// An algorithm's saved state, by name. A number is a vector of one, exact up to 2⁵³.
using StateGroup = std::map<std::string, Vector>;

/// Carries fields into a group or out of it, so that one list of them serves both ways. A field
/// that the group lacks keeps its value: adding one does not spoil older checkpoints.
class StateArchive {
 public:
  enum class Direction : bool { save, load };

  /// Loading takes the vectors out of the group.
  StateArchive(StateGroup& group, Direction direction) : group_(group), direction_(direction) {}

  void operator()(const std::string& name, Vector& field) {
    if (direction_ == Direction::save) {
      if (!field.empty()) group_[name] = field;
    } else if (const auto found = group_.find(name); found != group_.end()) {
      field = std::move(found->second);
    }
  }

  template <class Number>
  void operator()(const std::string& name, std::vector<Number>& field) {
    Vector values = Vector::copy_of(view_of(std::vector<double>(field.begin(), field.end())));
    (*this)(name, values);
    field.clear();
    for (const double value : to_doubles(values)) field.push_back(static_cast<Number>(value));
  }

  template <class Number>
  requires std::is_arithmetic_v<Number>
  void operator()(const std::string& name, Number& field) {
    std::vector<Number> one{field};
    (*this)(name, one);
    if (!one.empty()) field = one.front();
  }

  template <class Enum>
  requires std::is_enum_v<Enum>
  void operator()(const std::string& name, Enum& field) {
    auto number = static_cast<int>(field);
    (*this)(name, number);
    field = static_cast<Enum>(number);
  }

  [[nodiscard]] bool is_loading() const { return direction_ == Direction::load; }

 private:
  StateGroup& group_;
  Direction direction_;
};

}  // namespace psgd
