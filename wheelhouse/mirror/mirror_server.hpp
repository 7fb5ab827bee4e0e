#pragma once

#include "wheelhouse/mirror/mirror.hpp"

namespace airgap {

// A mirror that listens from construction to destruction. `manifest` and `blobs` must outlive it.
class MirrorServer {
 public:
  MirrorServer(const Manifest& manifest, const BlobSource& blobs, MirrorOptions options = {},
               const std::vector<Endpoint>& endpoints = {{"127.0.0.1", 0}},
               HttpServer::Admits admits = {})
      : mirror_(manifest, blobs, std::move(options)),
        server_(
            endpoints, [this](const HttpRequest& request) { return mirror_.answer(request); },
            std::move(admits)) {}

  // Of the first endpoint, with no final slash.
  std::string url() const { return "http://" + server_.endpoint().text(); }

 private:
  Mirror mirror_;
  HttpServer server_;
};

}  // namespace airgap
