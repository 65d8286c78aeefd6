#pragma once

#include "algorithm/method.hpp"
#include "kind/kind.hpp"
#include "prior/prior.hpp"

namespace psgd {

/// The kinds, methods and priors that a job may name.
class Catalog {
 public:
  struct Entries {
    std::vector<Kind> kinds;
    std::vector<Method> methods;
    std::vector<Prior> priors;
  };

  /// Those of this release, to which a program may add its own.
  static Entries standard_entries();
  static const Catalog& standard();

  explicit Catalog(Entries entries);
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;

  /// The keys of all entries. Jobs are read against it.
  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] const FigureTable& figures() const { return figures_; }

  [[nodiscard]] const Kind& kind(const std::string& name) const;
  [[nodiscard]] const Method& method(const std::string& name) const;
  [[nodiscard]] bool has_method(const std::string& name) const;
  [[nodiscard]] const Prior& prior(const std::string& name) const;
  [[nodiscard]] const std::vector<Prior>& priors() const { return entries_.priors; }

 private:
  Entries entries_;
  Schema schema_;
  FigureTable figures_;
};

}  // namespace psgd
