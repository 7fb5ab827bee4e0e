#include "wheelhouse/store/manifest.hpp"

#include "tests/support/support.hpp"
#include "wheelhouse/store/image_name.hpp"

namespace airgap::test {

TEST_CASE("manifest: format 1 keeps its exact bytes, there and back") {
  const Blob blob{Digest::of("x"), 1};
  const Manifest manifest{
      .target = {"debian-12", "x86_64", "3.11", "2.36"},
      .artifacts = {{ArtifactKind::Pip, "b", "2", blob},
                    {ArtifactKind::File, "a\"é", "", blob},
                    {ArtifactKind::Pip, "b", "2", blob}},
      .routes = {{"/b", "text/plain", blob, std::map<std::string, std::string>{{"X", "y"}}},
                 {"/a", "text/plain", blob}},
      .fallbacks = {{"/z/", "pip", ""}, {"/y/", "apt", ""}},
      .runtime = PythonRuntime{.micromamba = blob},
      .shared = {{"s", blob}}};
  const std::string expected = replace_all(
      R"({"artifacts":[{"blob":@,"kind":"file","name":"a\"é","version":""},)"
      R"({"blob":@,"kind":"pip","name":"b","version":"2"}],"conda_channels":[],)"
      R"("fallbacks":[{"kind":"apt","prefix":"/y/","upstream":""},)"
      R"({"kind":"pip","prefix":"/z/","upstream":""}],"format":1,"images":[],)"
      R"("routes":[{"blob":@,"media_type":"text/plain","path":"/a"},)"
      R"({"blob":@,"headers":{"X":"y"},"media_type":"text/plain","path":"/b"}],)"
      R"("runtime":{"conda":[],"micromamba":@,"pip":[]},"shared":[{"blob":@,"path":"s"}],)"
      R"("target":{"arch":"x86_64","glibc":"2.36","os":"debian-12","python":"3.11"}})"
      "\n",
      "@", R"({"sha256":")" + blob.digest.hex() + R"(","size":1})");
  CHECK(manifest.serialize() == expected);
  CHECK(Manifest::parse(expected, "it").serialize() == expected);
}

TEST_CASE("manifest: a bad item is damage, unless the format is newer") {
  const auto code_of = [](const std::string& text) {
    return error_from([&] { Manifest::parse(text, "it"); }).code;
  };
  for (const std::string list : {R"([{"blob":7}])", "[7]", "7", R"({"a":{}})"}) {
    CAPTURE(list);
    CHECK(code_of(R"({"artifacts":)" + list + R"(,"format":1})") == Code::BundleDamaged);
    CHECK(code_of(R"({"artifacts":)" + list + R"(,"format":2})") == Code::FormatTooNew);
  }
  CHECK(code_of(R"({"format":1,"routes":[{})") == Code::BundleDamaged);
}

TEST_CASE("manifest: no name can leave its folder or its line") {
  const Blob blob{Digest::of("x"), 1};
  for (const Manifest& manifest :
       {Manifest{.images = {{"../../etc", "a", "1"}}},
        Manifest{.routes = {{"/a", "text/plain\r\nX: y", blob}}},
        Manifest{.conda_channels = {{"a\nb: c", "https://conda.example"}}}}) {
    CHECK(error_from([&] { Manifest::parse(manifest.serialize(), "it"); }).code ==
          Code::BundleDamaged);
  }
  const std::string deep =
      R"({"format":1,"x":)" + std::string(100000, '[') + std::string(100000, ']') + "}";
  CHECK(error_from([&] { Manifest::parse(deep, "it"); }).code == Code::BundleDamaged);
}

TEST_CASE("image name: Docker Hub has one spelling") {
  CHECK(ImageName::parse("index.docker.io/app:1").value_or(ImageName{}).text() ==
        "docker.io/library/app:1");
}

}  // namespace airgap::test
