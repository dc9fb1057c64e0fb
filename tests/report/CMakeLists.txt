polyfuse_test(report SOURCES report_test.cpp LIBRARIES polyfuse_report)
