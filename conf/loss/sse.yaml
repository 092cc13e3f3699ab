name: sse
