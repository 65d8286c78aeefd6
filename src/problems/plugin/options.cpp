#include "plugin/options.hpp"

namespace psgd {
namespace {

constexpr std::string_view own_table = "problem.options";

}  // namespace

std::vector<Option> plugin_options() {
  return {{"problem.library",
           form::file | form::whole_file,
           {},
           limits::any,
           "(required)",
           "The shared library."},
          {own_table, form::open_table, {}, limits::any, "", "It is handed to the library."},
          {outputs_key,
           form::text | form::list,
           {},
           limits::any,
           "",
           "The keys of `problem.options` that tell the library where to write. Any other file or "
           "folder "
           "counts as an input."}};
}

PluginOptions::PluginOptions(Choices& choices)
    : KindOptions(choices, Precision::f64),
      library(choices.job.required_source("problem.library", "the plugin's shared library")
                  .files()
                  .front()) {
  for (const auto& [key, value] : choices.job.values()) {
    if (!is_inside(key, own_table)) continue;
    if (value.array) throw error_at(key, "a plugin takes numbers, text and files, but no array");
    own[key.substr(own_table.size() + 1)] = value;
  }
}

}  // namespace psgd
