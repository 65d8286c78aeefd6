#include "report/report.hpp"

#include <fmt/format.h>

#include "base/converter.hpp"
#include "report/figures.hpp"
#include "report/markup.hpp"

namespace psgd {
namespace {

constexpr std::string_view style = R"(
body{font:16px/1.5 system-ui,sans-serif;color:#1c1c1c;background:#fff;max-width:1240px;margin:0 auto;padding:16px;overflow-wrap:anywhere}
h1{font-size:1rem;color:#555;font-weight:400;margin:0}h2{font-size:1.15rem;border-bottom:1px solid #ddd;margin-top:2rem}
.outcome{font-size:1.2rem;font-weight:600;margin:.4rem 0 1rem}
dl{display:flex;flex-wrap:wrap;gap:8px 28px;margin:0}dt{color:#555;font-size:.85rem}dd{margin:0;font-weight:600}
section{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,360px),1fr));gap:20px}
figure{margin:0;min-width:0}figcaption{font-weight:600;font-size:.95rem}.wide{grid-column:1/-1}
svg,img{width:100%;display:block}img{image-rendering:pixelated;max-height:440px;min-height:160px}
.large{grid-column:1/-1;max-width:820px}.large img{max-height:820px;object-fit:contain}
svg text{font-size:13px;fill:#444}.grid{stroke:#e4e4e4}
.legend{font-size:.85rem;display:flex;flex-wrap:wrap;gap:0 14px}.legend i{display:inline-block;width:18px;margin:0 5px 3px 0}
.bar{height:12px;margin-top:6px;border:1px solid #999;background:linear-gradient(90deg,#000,#fff)}
.scale{display:flex;justify-content:space-between;font-size:.85rem}
.scroll,pre{overflow-x:auto}table{border-collapse:collapse;font-size:.9rem;overflow-wrap:normal}
td,th{border:1px solid #ddd;padding:3px 9px;text-align:right}th{background:#f5f5f5}pre{background:#f5f5f5;padding:12px}
)";

std::string section(const std::string& heading, const std::string& figures) {
  return figures.empty()
             ? ""
             : fmt::format("<h2>{}</h2>\n<section>{}</section>\n", escaped(heading), figures);
}

std::string opening(const RunRecord& run, const FigureTable& table) {
  std::string html = fmt::format(R"(<h1>{}</h1><p class="outcome">{}</p><dl>)", escaped(run.name),
                                 escaped(outcome_sentence(run.summary)));
  auto figures = key_figures(run.summary, table);
  figures.emplace_back("method", run.summary.value("method", ""));
  for (const char* key : {"equations", "unknowns", "ranks"}) {
    if (const auto count = number_at(run.summary, key))
      figures.emplace_back(key, fmt::format("{:.0f}", *count));
  }
  if (const auto busy = number_at(run.summary, "server.busy"))
    figures.emplace_back("server busy", fmt::format("{:.0f}%", 100 * *busy));
  for (const auto& [name, value] : figures)
    html += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", escaped(name), escaped(value));
  html += "</dl>\n";
  for (const std::string& warning : run.summary.value("warnings", std::vector<std::string>{}))
    html += "<p>Warning: " + escaped(warning) + ".</p>\n";
  return html;
}

}  // namespace

std::string report_html(std::span<const RunRecord> runs, const FigureTable& table) {
  std::string html = fmt::format(
      R"(<!doctype html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">)"
      R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">)"
      "<title>{} - psgd_mpi</title><style>{}</style></head><body>\n",
      escaped(runs.size() == 1 ? runs[0].name : "Comparison"), style);
  for (const RunRecord& run : runs)
    html += opening(run, table) + (&run == &runs.back() ? "" : "<hr>");
  const auto of = [&](const RunRecord& run) { return runs.size() > 1 ? " of " + run.name : ""; };
  for (const RunRecord& run : runs)
    html += section("Solution" + of(run), solution_figures(run, figures_of(run.summary, table)));
  html += section("Progress", history_figures(runs, table));
  for (const RunRecord& run : runs) {
    const std::string of_run = of(run);
    const KindFigures& own = figures_of(run.summary, table);
    if (own.section != nullptr) html += section(own.heading + of_run, own.section(run));
    html += section("Choice of the weight" + of_run, search_figures(run));
    html += section("Fit" + of_run, fit_figures(run));
    html += section("Workers" + of_run, worker_figures(run));
    html += fmt::format(
        "<details><summary>The job{}, with every default filled "
        "in</summary><pre>{}</pre></details>\n",
        escaped(of_run), escaped(run.job));
  }
  return valid_utf8(html) + "</body></html>\n";
}

}  // namespace psgd
