#include "plugin/options.hpp"

namespace psgd {
namespace {

constexpr std::string_view own_table = "problem.options";

}  // namespace

std::vector<Option> plugin_options() {
  using namespace form;
  using namespace limits;
  // clang-format off
  return {
    {"problem.library", file | whole_file, {}, any, "(required)", "The shared library."},
    {own_table, open_table, {}, any, "", "It is handed to the library."},
    {outputs_key, text | list, {}, any, "", "The keys of `problem.options` that tell the library where to write. Any other file or folder counts as an input."},
  };
  // clang-format on
}

PluginOptions::PluginOptions(Choices& choices)
    : KindOptions(choices, Precision::f64),
      library(choices.job.required_source("problem.library", "the plugin's shared library")
                  .files()
                  .front()) {
  for (const auto& [key, value] : choices.job.values()) {
    if (!is_inside(key, own_table)) continue;
    if (value.input) throw error_at(key, "a plugin takes numbers, text and files, but no array");
    own[key.substr(own_table.size() + 1)] = value;
  }
}

}  // namespace psgd
