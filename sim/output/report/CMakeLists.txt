find_file(QEDSIM_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3, which the package libjs-chart.js has")

qedsim_library(report USES qedsim::scenario qedsim::output nlohmann_json::nlohmann_json)
qedsim_embed(report web_files.inc NAME web/* ${QEDSIM_CHART_JS})
