import sanitize from 'sanitize-html';

export default () => {
  return sanitize('<p onclick="x()" style="color:red">a<script>b</script></p>', {
    allowedAttributes: { p: ['style'] },
  });
};
