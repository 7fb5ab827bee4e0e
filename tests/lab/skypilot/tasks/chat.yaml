service:
  readiness_probe: /
  replicas: 2
resources: {cpus: 1.1, memory: 2, ports: 8080}

setup: |
  set -e
  conda create -y -n chat python=3.11 'pytorch=*=cpu_generic*'
  conda activate chat
  pip install --no-compile transformers

run: |
  conda activate chat
  python - <<'END'
  from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
  from transformers import pipeline

  chat = pipeline("text-generation", model="HuggingFaceTB/SmolLM2-135M-Instruct")

  class Handler(BaseHTTPRequestHandler):
      def do_GET(self, text="ready"):
          self.send_response(200)
          self.end_headers()
          self.wfile.write(text.encode())

      def do_POST(self):
          question = self.rfile.read(int(self.headers["Content-Length"])).decode()
          reply = chat([{"role": "user", "content": question}], max_new_tokens=12, do_sample=False)
          self.do_GET(reply[0]["generated_text"][-1]["content"])

  ThreadingHTTPServer(("0.0.0.0", 8080), Handler).serve_forever()
  END
