#include "frontend/support.h"

namespace polyfuse::test {
namespace {

TEST(Template, PrintsAsPythonDoes) {
  EXPECT_EQ(render("{{4/2}} {{16e-9}} {{true}} {{none}}"), "2.0 1.6e-08 True None");
  EXPECT_EQ(render("{{ [1, 'a', {'k': 2}] }}"), "[1, 'a', {'k': 2}]");
}

TEST(Template, HasJinjasPrecedence) {
  EXPECT_EQ(render("{{-2**2}} {{2**3**2}}"), "4 64");
  EXPECT_EQ(render("{{ 1 + [3, 2] | min * 2 }}"), "5");
  EXPECT_EQ(render("{{ 'n' ~ 2 * 3 }}"), "n6");
  EXPECT_EQ(render("{{ -3 | abs }}"), "3");
}

TEST(Template, ClosesATagInsideAFlowMap) {
  EXPECT_EQ(render("{% set M = 4 %}{M: {{M}}}"), "{M: 4}");
  EXPECT_EQ(render("{{ '}}' }}"), "}}");
}

TEST(Template, KeepsWhiteSpaceButTheLastLineBreak) {
  EXPECT_EQ(render("a\n{% if true %}\nb\n{% endif %}\nc\n"), "a\n\nb\n\nc");
}

TEST(Template, StripsWhiteSpaceOnRequest) {
  EXPECT_EQ(render("a \n{%- if true -%} \n b {{- 1 -}} \n{%- endif %}"), "ab1");
}

TEST(Template, SkipsCommentsAndRawText) {
  EXPECT_EQ(render("a{# {{x}} #}b"), "ab");
  EXPECT_EQ(render("{% raw %}{{x}} {% if %}{% endraw %}"), "{{x}} {% if %}");
}

TEST(Template, PicksOneBranch) {
  EXPECT_EQ(
      render("{% for i in range(3) %}{% if i == 0 %}a{% elif i == 1 %}b{% else %}c{% endif %}{% endfor %}"),
      "abc");
  EXPECT_EQ(render("{{ 'a' if false }}"), "");
}

TEST(Template, LoopsKnowWhereTheyAre) {
  EXPECT_EQ(render("{% for x in 'abc' %}{{loop.index}}{{x}}{{ ',' if not loop.last }}{% endfor %}"),
            "1a,2b,3c");
  EXPECT_EQ(render("{% for i in range(5) if i is odd %}{{loop.index0}}/{{loop.length}} {% endfor %}"),
            "0/2 1/2 ");
  EXPECT_EQ(render("{% for i in [] %}a{% else %}b{% endfor %}"), "b");
}

TEST(Template, LoopsOverMaps) {
  EXPECT_EQ(render("{% for k, v in dict(a=1, b=2).items() %}{{k}}={{v}} {% endfor %}"), "a=1 b=2 ");
}

TEST(Template, SetEscapesAnIfButNotALoop) {
  EXPECT_EQ(render("{% set x = 1 %}{% if true %}{% set x = 2 %}{% endif %}{% for i in [1] %}{% set x = 3 "
                   "%}{% endfor %}{{x}}"),
            "2");
}

TEST(Template, SetUnpacks) {
  EXPECT_EQ(render("{% set a, b = 1, 2 %}{{a}}{{b}}"), "12");
}

TEST(Template, UndefinedNamesCanBeTested) {
  EXPECT_EQ(render("{{ x | default(3) }} {{ x is defined }} {{ x is not defined }}"), "3 False True");
  EXPECT_EQ(render("{{ 0 | default(missing) }} {{ 0 | default(5, true) }}"), "0 5");
  EXPECT_EQ(render("{{ dict().k | default(1) }}"), "1");
}

TEST(Template, HasCommonFilters) {
  EXPECT_EQ(render("{{ [3, 1, 2] | sort | join('-') }} {{ [1, 2] | length }} {{ 'ab' | upper }}"),
            "1-2-3 2 AB");
  EXPECT_EQ(render("{{ 2.2 | round(0, 'ceil') | int }} {{ 'a_b' | replace('_', '') }}"), "3 ab");
}

TEST(Template, HasRoundingFunctions) {
  EXPECT_EQ(render("{{ ceil(5 / 2) }} {{ floor(5 / 2) }} {{ max(1, 2) }} {{ min(1, 2) }}"), "3 2 2 1");
}

TEST(Template, SettingsAreYaml) {
  const std::vector<Setting> settings = {{"A", "True"}, {"B", "1e3"}, {"C", "{keep: All}"}, {"D", "inf"}};
  EXPECT_EQ(render("{{A}} {{B}} {{C.keep}} {{D}}", settings), "True 1000 All inf");
}

TEST(Template, TheLastSettingOfANameCounts) {
  EXPECT_EQ(render("{{A}}", {{"A", "1"}, {"A", "2"}}), "2");
}

TEST(Template, RenderedLinesKeepTheLinesOfTheTemplate) {
  const Spec spec = load(R"({# one
two #}
workload:
  bits_per_value: {All: 8}
  einsums:
  {% for i in range(3) %}
  - T{{i + 1}}[m] = T{{i}}[m]
  {% endfor -%}
  {% if false %}
  - Skipped[m] = T3[m]
  {% endif %}
  - Last[m] = T3[m]
)");
  EXPECT_EQ(spec.workload.einsums[0].location.str(), "d.yaml:7");
  EXPECT_EQ(spec.workload.einsums[2].location.str(), "d.yaml:7");
  EXPECT_EQ(spec.workload.einsums[3].location.str(), "d.yaml:12");
}

TEST(TemplateError, UndefinedName) {
  EXPECT_TRUE(refuses("\n# {{BATCH}}", 2, "'BATCH' is not defined; give it with --set BATCH=VALUE"));
}

TEST(TemplateError, MisspelledName) {
  EXPECT_TRUE(refuses("{% set WIDTH = 1 %}{{WIDHT}}", 1, "did you mean 'WIDTH'?"));
}

TEST(TemplateError, InALaterBranch) {
  EXPECT_TRUE(refuses("{% if false %}\n{% elif x %}\n{% endif %}", 2, "'x' is not defined"));
}

TEST(TemplateError, FailedAssertion) {
  EXPECT_TRUE(refuses("\n{% assert 1 > 2, 'too small' %}", 2, "assertion fails: too small"));
}

TEST(TemplateError, Macro) {
  EXPECT_TRUE(refuses("\n{% macro f() %}{% endmacro %}", 2, "'macro' is not supported"));
}

TEST(TemplateError, SetBlock) {
  EXPECT_TRUE(refuses("{% set x %}a{% endset %}", 1, "a 'set' block is not supported"));
}

TEST(TemplateError, Namespace) {
  EXPECT_TRUE(refuses("{% set n = namespace(x=1) %}", 1, "the function 'namespace' is not supported"));
}

TEST(TemplateError, UnknownStatement) {
  EXPECT_TRUE(refuses("{% esle %}", 1, "did you mean 'else'?"));
}

TEST(TemplateError, UnknownFilter) {
  EXPECT_TRUE(refuses("{{ 1 | defualt(2) }}", 1, "did you mean 'default'?"));
}

TEST(TemplateError, UnclosedTag) {
  EXPECT_TRUE(refuses("\n\n{{ 1", 3, "has no '}}'"));
}

TEST(TemplateError, UnclosedBlock) {
  EXPECT_TRUE(refuses("\n{% for i in [] %}\n\n", 2, "has no {% endfor %}"));
}

TEST(TemplateError, UnclosedRaw) {
  EXPECT_TRUE(refuses("{% raw %}", 1, "has no {% endraw %}"));
}

TEST(TemplateError, MismatchedEnd) {
  EXPECT_TRUE(refuses("{% if true %}\n{% endfor %}", 2, "does not match the block on line 1"));
}

TEST(TemplateError, StrayEnd) {
  EXPECT_TRUE(refuses("{% endif %}", 1, "closes nothing"));
}

TEST(TemplateError, StrayElse) {
  EXPECT_TRUE(refuses("{% else %}", 1, "continues no 'if'"));
}

TEST(TemplateError, Syntax) {
  EXPECT_TRUE(refuses("{{ 1 + }}", 1, "in the template tag '1 +': expected a value"));
}

TEST(TemplateError, WrongNumberOfTargets) {
  EXPECT_TRUE(refuses("{% set a, b = [1] %}", 1, "1 values cannot be given to 2 names"));
}

TEST(TemplateError, SettingIsNotYaml) {
  EXPECT_TRUE(says(error_of([] { render("", {{"A", "[1"}}); }), "--set A", "invalid YAML"));
}

TEST(TemplateError, SettingIsNotAName) {
  EXPECT_TRUE(says(error_of([] { render("", {{"a.b", "1"}}); }), "--set a.b", "only letters"));
}

}  // namespace
}  // namespace polyfuse::test
